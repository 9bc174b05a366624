/* What kind of memory a copy's operand is, and what that means for its timing. */
#ifndef GT_PRELOAD_CUDA_MEMORY_H
#define GT_PRELOAD_CUDA_MEMORY_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* Safe for any value. */
struct gt_operand gt_cu_pointer_operand(uint64_t address);

/* One side of a 2D or 3D copy. */
struct gt_operand gt_cu_typed_operand(CUmemorytype type, const void *host, uint64_t device,
                                      CUarray array);

/* The gt_work_flags that follow from the driver's rules on which copies block. */
uint64_t gt_cu_copy_flags(const struct gt_rec_copy *copy, bool blocking_call);

/* Block-compressed and planar formats count as one byte a channel. */
uint64_t gt_cu_element_bytes(CUarray_format format, unsigned channels);

#endif
