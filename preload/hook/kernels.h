/* From a launch's handle to the kernel's definition. */
#ifndef GT_PRELOAD_HOOK_KERNELS_H
#define GT_PRELOAD_HOOK_KERNELS_H

#include "preload/hook/call.h"

/* Asks the vendor about a handle that a launch has accepted. Fills in the numbers, and returns the
 * name, which stays the vendor's, or NULL if it cannot tell. */
typedef const char *gt_kernel_describer(void *handle, unsigned device,
                                        struct gt_rec_kernel *kernel);

/* The definition of a valid handle; `context` may be NULL. Without `describe` any handle will do,
 * and an unknown one gives 0. Lock-free for a kernel that this thread has launched before. */
uint64_t gt_kernels_id(struct gt_thread *thread, const struct gt_context *context,
                       const void *handle, gt_kernel_describer *describe);

/* For a vendor that tells a name only in the look-up. `owner` is the module or library, and
 * `context` the one that the handle dies with, if any. */
void gt_kernels_set_name(const void *handle, const void *owner, const void *context,
                         const char *name);
void gt_kernels_copy_name(const void *handle, const void *named, const void *context);

/* When the program changes what a kernel prefers, so that its next launch describes it again. One
 * kernel has many handles, so these go by its name, which is as a describer returns it. */
void gt_kernels_refresh(const void *handle, const char *name);
void gt_kernels_prefer_cache(const void *handle, const char *name, enum gt_cache_config config);

/* When a module, library or context goes, since new kernels will get its handles. */
void gt_kernels_forget(const void *owner);

#endif
