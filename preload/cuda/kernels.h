/* From a launch's handle, a CUfunction or a CUkernel, to the kernel's definition. */
#ifndef GT_PRELOAD_CUDA_KERNELS_H
#define GT_PRELOAD_CUDA_KERNELS_H

#include "preload/cuda/call.h"

/* After a launch has succeeded. Usually lock-free. `context` may be NULL. */
uint64_t gt_cu_kernel_id(struct gt_thread *thread, const struct gt_context *context,
                         CUfunction handle);

/* Before CUDA 12.3 a name shows only in the look-up. `owner` is the module or library, and
 * `context` the one that the handle dies with, if any. */
void gt_cu_kernel_looked_up(const void *handle, const void *owner, CUcontext context,
                            const char *name);
void gt_cu_kernel_converted(CUfunction function, CUkernel kernel, CUcontext context);

/* When a module, library or context goes, since new kernels will get its handles. */
void gt_cu_kernels_forget(const void *owner);

#endif
