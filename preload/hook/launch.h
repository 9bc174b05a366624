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

/* A launch row's `before` and `after`. The caller must first put the launch's shape in c->launch.
 * `handle` is the kernel. */
void gt_hook_queue_launch(struct gt_hook_call *c, const void *handle, void *stream);
void gt_hook_add_launch(struct gt_hook_call *c, const void *handle, gt_kernel_describer *describe);

/* The whole of a launch's hook in two functions, for the entry points that programs call most; see
 * GT_LAUNCHING_BODY. The first returns the real function. The second returns the call's result, and
 * has a fast path for a successful launch of a known kernel on a known stream. */
void *gt_launch_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                      const void *frame, const void *handle, void *stream);
int gt_launch_leave(struct gt_hook_call *c, int result, const void *handle,
                    gt_kernel_describer *describe);

#endif
