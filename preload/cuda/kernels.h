/* What the driver knows of a kernel. */
#ifndef GT_PRELOAD_CUDA_KERNELS_H
#define GT_PRELOAD_CUDA_KERNELS_H

#include "preload/hook/kernels.h"

gt_kernel_describer gt_cu_kernel_describe;

/* See gt_api. */
void gt_cu_kernel_load(void *handle);

#endif
