/* Counts launches by kernel, kind of GPU and shape. Any number of shapes takes bounded memory. */
#ifndef GT_TOOLS_REPORT_GTRACE_SHAPES_H
#define GT_TOOLS_REPORT_GTRACE_SHAPES_H

#include "tools/report/report.h"

struct gt_shape {
    const char *name;
    struct gt_op launch; /* only its kernel, stream and shape */
    uint64_t count, total_ns;
    bool has_time;
};

/* These fit a gt_report. */
void *gt_shapes_create(struct gt_naming naming, struct gt_spill *spill);
void gt_shapes_add_op(void *shapes, const struct gt_op *op);
void gt_shapes_end_trace(void *shapes, const struct gt_trace *trace);
void gt_shapes_destroy(void *shapes);

/* Once, after the last trace: the longest total first. Returns the sum of the totals. */
double gt_shapes_sort(void *shapes);

/* Returns false after the last. */
bool gt_shapes_next(void *shapes, struct gt_shape *shape);

#endif
