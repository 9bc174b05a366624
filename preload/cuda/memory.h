/* What kind of memory a copy's operand is, and what that means for its timing. */
#ifndef GT_PRELOAD_CUDA_MEMORY_H
#define GT_PRELOAD_CUDA_MEMORY_H

#include "formats/record.h"
#include "preload/cuda/driver.h"

struct gt_cu_place {
    enum gt_memory_kind kind;
    uint64_t address;
    uint64_t device_plus_1; /* for device memory */
};

/* Safe for any value. */
struct gt_cu_place gt_cu_pointer(uint64_t address);
struct gt_cu_place gt_cu_array(CUarray array);

/* One side of a 2D or 3D copy. */
struct gt_cu_place gt_cu_typed(CUmemorytype type, const void *host, uint64_t device, CUarray array);

struct gt_rec_copy gt_cu_copy_between(struct gt_cu_place to, struct gt_cu_place from,
                                      uint64_t bytes);

/* The gt_work_flags that follow from the driver's rules on which copies block. */
uint64_t gt_cu_copy_flags(const struct gt_rec_copy *copy, bool blocking_call);

/* Block-compressed and planar formats count as one byte a channel. */
uint64_t gt_cu_element_bytes(CUarray_format format, unsigned channels);

#endif
