/* Copies what a record says about an operation into a gt_op. The caller sets the call, stream, span
 * and `kernel`; fields that the record says nothing about are left unchanged. */
#ifndef GT_TOOLS_MODEL_SPANS_OPERATION_H
#define GT_TOOLS_MODEL_SPANS_OPERATION_H

#include "tools/model/trace.h"

/* Fills in `op` from a LAUNCH, COPY, FILL, PREFETCH or GRAPH record. */
void gt_operation_of(const struct gt_record *record, struct gt_op *op);

/* Fills in `op` from a graph's NODE record. Returns false for a kind of node that this version does
 * not know. */
bool gt_operation_of_node(const struct gt_rec_node *node, struct gt_op *op);

#endif
