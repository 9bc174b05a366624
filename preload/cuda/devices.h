/* The devices that the program has made a context on. */
#ifndef GT_PRELOAD_CUDA_DEVICES_H
#define GT_PRELOAD_CUDA_DEVICES_H

#include "preload/cuda/driver.h"
#include "preload/gpu/context.h"

struct gt_cu_device {
    struct gt_device device;
    /* Held across each retain, release and reset of its primary context. The handle stays the same
     * from one life to the next, so only their order tells which context it means. */
    struct gt_lock primary_lock;
    _Atomic int retains; /* as far as we have seen */
};

/* NULL for a number that no device can have. */
struct gt_cu_device *gt_cu_device(CUdevice ordinal);

/* Records its properties, once. */
void gt_cu_device_define(struct gt_cu_device *device, CUdevice ordinal);

#endif
