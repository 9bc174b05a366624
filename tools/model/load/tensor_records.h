/* Keeps the latest records about PyTorch's tensors, and gives them to the visitor at the end. */
#ifndef GT_TOOLS_MODEL_LOAD_TENSOR_RECORDS_H
#define GT_TOOLS_MODEL_LOAD_TENSOR_RECORDS_H

#include "tools/model/load/places.h"

/* The caller sets `places`, and zeroes the rest. */
struct gt_tensor_records {
    struct gt_places *places;
    struct gt_idmap gpus; /* struct gt_tensors, by ordinal */
};

/* Adds a TENSOR_TOTALS, SNAPSHOT or HOLDER record. */
void gt_tensor_records_add(struct gt_tensor_records *records, const struct gt_record *record);

/* Visits the tensors of each of the trace's `devices` that has any. */
void gt_tensor_records_visit(struct gt_tensor_records *records, const struct gt_trace *trace,
                             const struct gt_visitor *visitor);

/* Does the same, and frees the records. */
void gt_tensor_records_finish(struct gt_tensor_records *records, const struct gt_trace *trace,
                              const struct gt_visitor *visitor);

#endif
