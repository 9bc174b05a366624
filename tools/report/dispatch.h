/*
 * Reads a trace, applies the user's filter, and passes what remains to the callbacks of every
 * requested report. One pass over the trace serves all the reports.
 */
#ifndef GT_TOOLS_REPORT_DISPATCH_H
#define GT_TOOLS_REPORT_DISPATCH_H

#include "tools/report/request.h"

/*
 * An extra callback that gets every operation, even one that the filter drops. `in_period` tells
 * whether the operation passed the time filter.
 */
struct gt_op_visitor {
    void (*op)(void *user, const struct gt_op *op, bool in_period);
    void *user;
};

/* Set the members down to `op_visitor`, zero the rest, and call gt_dispatch_begin. */
struct gt_dispatch {
    const struct gt_request *requests;
    size_t count;
    struct gt_filter *filter;
    struct gt_spill *spill;
    struct gt_op_visitor op_visitor; /* its `op` may be NULL */

    void **states; /* each request's state, from its report's `create` */
    bool called_cuda, called_hip;
    bool saw_operator_ranges; /* a report got a range from PyTorch's emit_nvtx */

    /* Private: */
    struct gt_by_range **by_ranges; /* for each request: NULL unless it has :nvtx-name */
    struct gt_report_visitor *call_visitors, *op_visitors, *range_visitors;
    struct gt_builder operator_name;
};

/* Fails with a usage error if -k was given, but none of the reports has kernels. */
bool gt_dispatch_check_filter(const struct gt_filter *filter, const struct gt_request *requests,
                              size_t count, struct gt_error *error);

void gt_dispatch_begin(struct gt_dispatch *dispatch);

/*
 * Reads one member's trace into the reports. Returns NULL on failure. The caller frees the trace,
 * but only after the reports have printed, since their states point into it.
 */
struct gt_trace *gt_dispatch_read(struct gt_dispatch *dispatch, struct gt_member *member,
                                  struct gt_error *error);

/* Replaces the state of request `index` with an empty one. */
void gt_dispatch_restart(struct gt_dispatch *dispatch, size_t index);

void gt_dispatch_free(struct gt_dispatch *dispatch);

#endif
