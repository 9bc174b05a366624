/* From a launch's handle to the kernel's definition. */
#ifndef GT_PRELOAD_HOOK_KERNELS_H
#define GT_PRELOAD_HOOK_KERNELS_H

#include "preload/hook/call.h"

/* Asks the vendor about a handle that a launch has accepted. Fills in the numbers, and returns the
 * name, which stays the vendor's, or NULL if it cannot tell. */
typedef const char *gt_kernel_describer(void *handle, unsigned device,
                                        struct gt_rec_kernel *kernel);

static inline struct gt_rec_launch gt_launch_shape(unsigned gx, unsigned gy, unsigned gz,
                                                   unsigned bx, unsigned by, unsigned bz,
                                                   uint64_t shared_bytes, uint64_t flags) {
    return (struct gt_rec_launch){0, 0, gx, gy, gz, bx, by, bz, shared_bytes, flags, 0, 0, 0};
}

/* The definition of a valid handle; `context` may be NULL. Without `describe` any handle will do,
 * and an unknown one gives 0. Lock-free for a kernel that this thread has launched before. */
uint64_t gt_kernels_id(struct gt_thread *thread, const struct gt_context *context,
                       const void *handle, gt_kernel_describer *describe);

/* Before the call, with its shape in c->launch; and after it. */
void gt_hook_queue_launch(struct gt_hook_call *c, const void *handle, void *stream, uint64_t flags);
void gt_hook_add_launch(struct gt_hook_call *c, const void *handle, gt_kernel_describer *describe);

/* For a vendor that tells a name only in the look-up. `owner` is the module or library, and
 * `context` the one that the handle dies with, if any. */
void gt_kernels_name(const void *handle, const void *owner, const void *context, const char *name);
void gt_kernels_name_like(const void *handle, const void *named, const void *context);

/* When a module, library or context goes, since new kernels will get its handles. */
void gt_kernels_forget(const void *owner);

#endif
