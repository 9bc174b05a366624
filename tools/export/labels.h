/* What every export says of the model's things in the same way. */
#ifndef GT_TOOLS_EXPORT_LABELS_H
#define GT_TOOLS_EXPORT_LABELS_H

#include "tools/model/trace.h"

const char *gt_quality_word(enum gt_quality quality);

/* For a prefetch or a graph launch, which no other tool's format has a name for. */
const char *gt_bracketed_name(enum gt_op_kind kind, const struct gt_device *device);

/* cuLaunchKernel is the driver's, and cudaLaunchKernel and hipLaunchKernel are not. */
bool gt_is_driver_function(const struct gt_function *function);

/* A range's payload, widened. */
struct gt_payload {
    enum {
        GT_NO_NUMBER,
        GT_UNSIGNED_NUMBER,
        GT_SIGNED_NUMBER,
        GT_REAL_NUMBER,
    } kind;
    union {
        uint64_t bits;
        int64_t integer;
        double real;
    };
};

struct gt_payload gt_payload_of(const struct gt_range *range);

#endif
