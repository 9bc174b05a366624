/* Keeps the state of each CUDA device, and records the properties of those on which the program has
 * a context. */
#ifndef GT_PRELOAD_CUDA_DEVICES_H
#define GT_PRELOAD_CUDA_DEVICES_H

#include "preload/cuda/driver.h"
#include "preload/gpu/context.h"

struct gt_cu_device {
    struct gt_device device;
    /* Held across each retain, release and reset of the device's primary context. That context
     * keeps its handle when it is destroyed and created again, so only the order of these calls
     * tells which instance the handle means. */
    struct gt_lock primary_lock;
    _Atomic int retains; /* the primary context's reference count, from the calls that gtrace saw */
};

/* Returns NULL if the ordinal is out of range. */
struct gt_cu_device *gt_cu_device(CUdevice ordinal);

/* Records the device's definition, unless it has one already. Thread-safe. */
void gt_cu_device_define(struct gt_cu_device *device, CUdevice ordinal);

#endif
