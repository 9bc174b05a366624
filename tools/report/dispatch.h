/* Reads a job's traces, through a filter, into the states of the reports that were asked for. */
#ifndef GT_TOOLS_REPORT_DISPATCH_H
#define GT_TOOLS_REPORT_DISPATCH_H

#include "tools/report/request.h"

/* Sees operations beside the reports. */
struct gt_op_visitor {
    void (*op)(void *user, const struct gt_op *op, bool in_period);
    void *user;
};

/* Set the first five, and zero the rest. */
struct gt_dispatch {
    const struct gt_request *requests;
    size_t count;
    struct gt_filter *filter;
    struct gt_spill *spill;
    struct gt_op_visitor onlooker; /* its `op` may be NULL */

    void **states; /* one a request */
    bool called_cuda, called_hip;

    /* Private: */
    struct gt_by_range **by_ranges; /* one a request, or NULL */
    struct gt_report_visitor *call_watchers, *op_watchers, *range_watchers;
};

void gt_dispatch_begin(struct gt_dispatch *feed);

/* The trace must outlive the states that saw it. Returns NULL on failure. */
struct gt_trace *gt_dispatch_read(struct gt_dispatch *feed, struct gt_member *member,
                                  struct gt_error *error);

/* Gives one report a new, empty state. */
void gt_dispatch_restart(struct gt_dispatch *feed, size_t index);

void gt_dispatch_free(struct gt_dispatch *feed);

#endif
