/* Finds what kind of memory a copy's operand is in, and what that means for timing the copy. */
#ifndef GT_PRELOAD_CUDA_MEMORY_H
#define GT_PRELOAD_CUDA_MEMORY_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* Asks the driver what kind of memory the address is in. Safe for an invalid address. */
struct gt_operand gt_cu_pointer_operand(uint64_t address);

/* Like gt_cu_pointer_operand, for one side of a 2D or 3D copy. `type` selects which of the other
 * arguments to use. */
struct gt_operand gt_cu_typed_operand(CUmemorytype type, const void *host, uint64_t device,
                                      CUarray array);

/* Returns a copy's gt_work_flag bits, according to the driver's rules on which copies block. */
uint64_t gt_cu_copy_flags(const struct gt_rec_copy *copy, bool blocking_call);

/* Returns the size of an array's element. Block-compressed and planar formats count as one byte per
 * channel. */
uint64_t gt_cu_element_bytes(CUarray_format format, unsigned channels);

#endif
