/* HIP has no contexts to speak of: each device is one, from its first use to its reset. */
#ifndef GT_PRELOAD_HIP_DEVICES_H
#define GT_PRELOAD_HIP_DEVICES_H

#include "preload/hip/runtime.h"
#include "preload/hook/effects.h"

/* NULL if the device cannot be used. */
struct gt_context *gt_hip_context(int ordinal);
struct gt_context *gt_hip_context_current(void);

/* As "gfx90a:xnack-", for a device that has had a context. Empty if it is not known. */
const char *gt_hip_target(unsigned ordinal);

/* Before a reset of the current device. */
void gt_hip_hold_current(struct gt_hook_call *c);

#endif
