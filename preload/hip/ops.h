/* HIP's events, as the timer uses them. */
#ifndef GT_PRELOAD_HIP_OPS_H
#define GT_PRELOAD_HIP_OPS_H

#include "preload/core/vendor.h"

extern const struct gt_vendor_ops gt_hip_ops;

#endif
