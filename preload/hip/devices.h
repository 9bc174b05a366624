/* Maps HIP devices to gt_contexts. HIP has no real contexts, so gtrace treats each device as one
 * context, which lasts from the device's first use until its reset. */
#ifndef GT_PRELOAD_HIP_DEVICES_H
#define GT_PRELOAD_HIP_DEVICES_H

#include "preload/hip/runtime.h"
#include "preload/hook/effects.h"

/* Returns the device's context, and creates it on first use. Returns NULL if the device cannot be
 * used. */
struct gt_context *gt_hip_context(int ordinal);

/* Like gt_hip_context, for the thread's current device. */
struct gt_context *gt_hip_context_current(void);

/* Returns the target name, such as "gfx90a:xnack-", of a device that has had a context. The string
 * is empty if the name is not known. */
const char *gt_hip_target(unsigned ordinal);

/* Holds the current device's context (see gt_hook_hold), and destroys gtrace's own GPU objects
 * there. The hook for hipDeviceReset calls it before the real function. */
void gt_hip_hold_current(struct gt_hook_call *c);

#endif
