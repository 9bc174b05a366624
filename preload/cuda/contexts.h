/* Tracks CUDA contexts from their creation until they are destroyed, released or reset. */
#ifndef GT_PRELOAD_CUDA_CONTEXTS_H
#define GT_PRELOAD_CUDA_CONTEXTS_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* Notes that gtrace saw the call that initialised the driver. gtrace then sees each context before
 * the program has queued any work there, so it is safe to calibrate in it. */
void gt_cu_contexts_are_all_new(void);

/* Returns the gt_context for a handle that the driver has returned or accepted, and creates it on
 * first use. Returns NULL if the context cannot be used. */
struct gt_context *gt_cu_context_valid(CUcontext handle);

/* Like gt_cu_context_valid, for the thread's current context. Returns NULL if there is none. */
struct gt_context *gt_cu_context_current(void);

/* Takes the device's primary_lock until the hook returns. The hook for cuDevicePrimaryCtxRetain
 * calls it before the real function. */
void gt_cu_lock_primary(struct gt_hook_call *c, CUdevice ordinal);

/* Records that the call created this context, and starts to track it. */
void gt_cu_context_created(struct gt_hook_call *c, CUcontext handle, enum gt_context_kind kind);

/* Counts a successful cuDevicePrimaryCtxRetain, and records the context's creation if it was not
 * known. */
void gt_cu_primary_retained(struct gt_hook_call *c, CUcontext handle, CUdevice ordinal);

/* Holds the context, if it is known, and drains its marks (see gt_hook_hold). Call it before a call
 * that may destroy the context. */
void gt_cu_hold_context(struct gt_hook_call *c, CUcontext handle);

/* Takes the device's primary_lock, and holds its primary context and green contexts. Call it before
 * a call that releases or resets the primary context. */
void gt_cu_hold_primary(struct gt_hook_call *c, CUdevice ordinal, bool reset);

/* Call it after a successful cuDevicePrimaryCtxRelease. If the primary context has become inactive,
 * it ends the contexts that gt_cu_hold_primary held. */
void gt_cu_primary_released(struct gt_hook_call *c, CUdevice ordinal);

/* Returns the CUcontext of a green context, or NULL. */
CUcontext gt_cu_context_of_green(CUgreenCtx green);

#endif
