/* Tracks CUDA contexts from their creation until they are destroyed, released or reset. */
#ifndef GT_PRELOAD_CUDA_CONTEXTS_H
#define GT_PRELOAD_CUDA_CONTEXTS_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* Notes that gtrace saw the call that initialised the driver. Every context is then known from its
 * creation, before it has any work, and so can be used for calibration. */
void gt_cu_contexts_are_all_new(void);

/* These two return the context, which they adopt if it is not known yet, or NULL if it cannot be
 * used. The driver must have returned or accepted `handle`. */
struct gt_context *gt_cu_context_valid(CUcontext handle);
struct gt_context *gt_cu_context_current(void);

/* For the `before` of cuDevicePrimaryCtxRetain: takes the device's primary_lock until the hook
 * returns. */
void gt_cu_lock_primary(struct gt_hook_call *c, CUdevice ordinal);

/* For the `after` of a call that creates a context, or that retains a primary context. */
void gt_cu_context_created(struct gt_hook_call *c, CUcontext handle, enum gt_context_kind kind);
void gt_cu_primary_retained(struct gt_hook_call *c, CUcontext handle, CUdevice ordinal);

/* For the `before` of a call that may destroy a context; see gt_hook_hold. The second is for the
 * release or reset of a primary context, and also takes the device's primary_lock. */
void gt_cu_hold_context(struct gt_hook_call *c, CUcontext handle);
void gt_cu_hold_primary(struct gt_hook_call *c, CUdevice ordinal, bool reset);

/* For the `after` of cuDevicePrimaryCtxRelease: ends the held contexts if the primary context has
 * become inactive. */
void gt_cu_primary_released(struct gt_hook_call *c, CUdevice ordinal);

/* Returns the CUcontext of a green context, or NULL. */
CUcontext gt_cu_context_of_green(CUgreenCtx green);

#endif
