/* What kind of memory a copy's operand is, and what that means for its timing. */
#ifndef GT_PRELOAD_HIP_MEMORY_H
#define GT_PRELOAD_HIP_MEMORY_H

#include "preload/hip/runtime.h"
#include "preload/hook/effects.h"

/* Safe for any value. */
struct gt_operand gt_hip_pointer_operand(const void *pointer);

/* One side of a 2D or 3D copy. `type` is a hipMemoryType, as the running version numbers them. */
struct gt_operand gt_hip_typed_operand(int type, const void *host, const void *device,
                                       const void *array);

void gt_hip_queue_blocking_fill(struct gt_hook_call *c, const void *pointer, uint64_t bytes);
uint64_t gt_hip_copy_flags(const struct gt_rec_copy *copy, bool blocking_call);

/* For an array that the runtime has accepted; 1 for NULL. */
uint64_t gt_hip_element_bytes(const void *array);
uint64_t gt_hip_channel_bytes(const hipChannelFormatDesc *channels);

#endif
