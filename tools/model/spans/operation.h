/* What one operation record says, as a gt_op without its call, stream or span. */
#ifndef GT_TOOLS_MODEL_SPANS_OPERATION_H
#define GT_TOOLS_MODEL_SPANS_OPERATION_H

#include "tools/model/trace.h"

/* `record` is a LAUNCH, COPY, FILL, PREFETCH or GRAPH. Here and below, what the record says nothing
 * of is left as it is in `op`. */
void gt_operation_of(const struct gt_record *record, struct gt_op *op);

/* Returns false for a kind of node that a later gtrace added. */
bool gt_operation_of_node(const struct gt_rec_node *node, struct gt_op *op);

#endif
