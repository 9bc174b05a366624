/* The calibration kernel, spin.ptx, as images that the driver can load. */
#ifndef GT_PRELOAD_CUDA_SPIN_H
#define GT_PRELOAD_CUDA_SPIN_H

/* Any GPU can run this, after the driver has compiled it. */
extern const char gt_cu_spin_ptx[];

/* Machine code for the GPUs that the build's nvcc knew; NULL if the build had none. */
const void *gt_cu_spin_binary(void);

#endif
