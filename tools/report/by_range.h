/*
 * Implements a report's :nvtx-name argument. It sits between the trace and the report's `op`
 * callback, and names each kernel after the innermost range around its launch ("range/kernel").
 * Kernels that may be inside a range are held back until the whole trace has been read.
 */
#ifndef GT_TOOLS_REPORT_BY_RANGE_H
#define GT_TOOLS_REPORT_BY_RANGE_H

#include "tools/base/spill.h"
#include "tools/model/trace.h"

/*
 * Creates a gt_by_range that passes each operation on to `op`, with `state`. A kernel's operation
 * then points to a renamed copy of its gt_kernel, which lives until gt_by_range_free.
 */
struct gt_by_range *gt_by_range_new(struct gt_spill *spill,
                                    void (*op)(void *state, const struct gt_op *op), void *state);
void gt_by_range_free(struct gt_by_range *by_range);

void gt_by_range_add_op(void *by_range, const struct gt_op *op);
void gt_by_range_add_range(void *by_range, const struct gt_range *range);
void gt_by_range_end_trace(struct gt_by_range *by_range);

#endif
