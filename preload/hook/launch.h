/* The steps of a hook whose call launches a kernel. */
#ifndef GT_PRELOAD_HOOK_LAUNCH_H
#define GT_PRELOAD_HOOK_LAUNCH_H

#include "preload/hook/kernels.h"

static inline struct gt_rec_launch gt_launch_shape(unsigned gx, unsigned gy, unsigned gz,
                                                   unsigned bx, unsigned by, unsigned bz,
                                                   uint64_t shared_bytes, uint64_t flags) {
    return (struct gt_rec_launch){.grid_x = gx,
                                  .grid_y = gy,
                                  .grid_z = gz,
                                  .block_x = bx,
                                  .block_y = by,
                                  .block_z = bz,
                                  .dynamic_shared_bytes = shared_bytes,
                                  .flags = flags};
}

/* Declares a launch of the kernel `handle`, and begins to time it. Use it in a hook's `before`
 * column, after putting the launch's shape in c->launch. */
void gt_hook_queue_launch(struct gt_hook_call *c, const void *handle, void *stream);

/* Adds the LAUNCH record, and defines the kernel with `describe` if it is not known. Use it in a
 * hook's `after` column. */
void gt_hook_add_launch(struct gt_hook_call *c, const void *handle, gt_kernel_describer *describe);

/* Does all that a launch's hook does before the real function, and returns that function.
 * GT_LAUNCHING_BODY uses it, for the entry points that programs call most. */
void *gt_launch_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                      const void *frame, const void *handle, void *stream);

/* Does all that a launch's hook does after the real function, and returns the call's result. It has
 * a fast path for a successful launch of a known kernel on a known stream. */
int gt_launch_leave(struct gt_hook_call *c, int result, const void *handle,
                    gt_kernel_describer *describe);

#endif
