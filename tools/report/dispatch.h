/* Reads a job's traces, through a filter, into the states of the reports that were asked for. */
#ifndef GT_TOOLS_REPORT_DISPATCH_H
#define GT_TOOLS_REPORT_DISPATCH_H

#include "tools/report/request.h"

/* Sees operations beside the reports. */
struct gt_onlooker {
    void (*op)(void *user, const struct gt_op *op, bool in_period);
    void *user;
};

/* Set the first five, and zero the rest. */
struct gt_feed {
    const struct gt_request *requests;
    size_t count;
    struct gt_filter *filter;
    struct gt_spill *spill;
    struct gt_onlooker onlooker; /* its `op` may be NULL */

    void **states; /* one a request */
    bool called_cuda, called_hip;

    /* Private: */
    struct gt_by_range **by_ranges; /* one a request, or NULL */
    struct gt_watcher *call_watchers, *op_watchers, *range_watchers;
};

void gt_feed_begin(struct gt_feed *feed);

/* The trace must outlive the states that saw it. Returns NULL on failure. */
struct gt_trace *gt_feed_read(struct gt_feed *feed, struct gt_member *member,
                              struct gt_error *error);

/* Gives one report a new, empty state. */
void gt_feed_restart(struct gt_feed *feed, size_t index);

void gt_feed_free(struct gt_feed *feed);

#endif
