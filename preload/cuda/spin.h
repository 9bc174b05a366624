/* Embeds the calibration kernel, spin.ptx, in the library, as images that the driver can load. */
#ifndef GT_PRELOAD_CUDA_SPIN_H
#define GT_PRELOAD_CUDA_SPIN_H

/* The PTX source. It runs on any GPU, but the driver must first compile it. */
extern const char gt_cu_spin_ptx[];

/* Returns machine code for the GPUs that the build's nvcc supported, or NULL if the build had no
 * working nvcc. */
const void *gt_cu_spin_binary(void);

#endif
