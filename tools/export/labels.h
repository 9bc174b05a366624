/* Names and conversions that all the exporters share, so that they describe a trace in the same
 * way. */
#ifndef GT_TOOLS_EXPORT_LABELS_H
#define GT_TOOLS_EXPORT_LABELS_H

#include "tools/model/trace.h"

const char *gt_quality_word(enum gt_quality quality);

/* Returns a name such as "[CUDA graph launch]" for a graph launch or a prefetch. The formats that
 * gtrace exports have no name of their own for these two operations. */
const char *gt_bracketed_name(enum gt_op_kind kind, const struct gt_device *device);

/* True for a function of the CUDA driver API, such as cuLaunchKernel. False for cudaLaunchKernel
 * and hipLaunchKernel. */
bool gt_is_driver_function(const struct gt_function *function);

/* A range's payload, widened to 64 bits. */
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
