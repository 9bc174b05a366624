/* Hooks for memsets, and for prefetching and advising on managed memory. cuda/hook.h explains the
 * rows. */
#include "preload/cuda/hook.h"
#include "preload/cuda/memory.h"

/* Declares a memset and begins to time it. A synchronous memset may start during its call only if
 * the target is not device memory. For device memory, even the synchronous forms return at once. */
static void queue_fill(struct gt_hook_call *c, uint64_t address, uint64_t bytes, CUstream stream,
                       bool blocking_call) {
    struct gt_operand operand = gt_cu_pointer_operand(address);
    uint64_t flags = blocking_call ? GT_WORK_BLOCKING_CALL : 0;
    if (blocking_call && operand.kind != GT_MEMORY_DEVICE) {
        flags |= GT_WORK_STARTS_IN_CALL;
    }
    gt_hook_queue_fill(c, operand, bytes, stream, flags);
}

/* A prefetch may start during the call, because the calling thread often migrates the pages
 * itself. */
static void queue_prefetch(struct gt_hook_call *c, CUstream stream, uint64_t count) {
    gt_hook_queue(c, stream, GT_WORK_STARTS_IN_CALL, count);
}

static int device_at(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
}

/* locations[n] is the destination of the prefetches from index starts[n] up to starts[n + 1]. */
static void add_prefetches(struct gt_hook_call *c, const CUdeviceptr *addresses,
                           const size_t *sizes, size_t count, const CUmemLocation *locations,
                           const size_t *starts, size_t location_count) {
    for (size_t i = 0, location = 0; i < count; i++) {
        while (location + 1 < location_count && starts[location + 1] <= i) {
            location++;
        }
        gt_hook_add_prefetch(c, addresses[i], sizes[i],
                             location_count ? device_at(locations[location]) : -1);
    }
}

/* clang-format off */
/* Expands to the `before` and `after` columns of a memset's row. */
#define SET(elements, stream, blocking_call) \
    queue_fill(c, to, (uint64_t)sizeof value * (elements), stream, blocking_call), \
    gt_hook_add_fill(c, value)

#define BLOCKING_FILLS(HOOK, bits, Value, variant, version, Ptr, Size)                             \
HOOK(MemsetD##bits, variant, version, FILL, "cudaMemset",                                          \
    (Ptr to, Value value, Size count), (to, value, count), SET(count, NULL, true))                 \
HOOK(MemsetD2D##bits, variant, version, FILL, "cudaMemset",                                        \
    (Ptr to, Size pitch, Value value, Size width, Size height), (to, pitch, value, width, height), \
    SET((uint64_t)width * height, NULL, true))

#define FILLS(bits, Value)                                                                         \
BLOCKING_FILLS(GT_CU_HOOK, bits, Value, , 2000, CUdeviceptr_v1, unsigned)                          \
BLOCKING_FILLS(GT_CU_HOOK_PTDS, bits, Value, _v2, 3020, CUdeviceptr, size_t)                       \
GT_CU_HOOK_PTSZ(MemsetD##bits##Async, , 3020, FILL, "cudaMemset",                                  \
    (CUdeviceptr to, Value value, size_t count, CUstream stream), (to, value, count, stream),      \
    SET(count, stream, false))                                                                     \
GT_CU_HOOK_PTSZ(MemsetD2D##bits##Async, , 3020, FILL, "cudaMemset",                                \
    (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height, CUstream stream),     \
    (to, pitch, value, width, height, stream), SET((uint64_t)width * height, stream, false))

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)

GT_CU_HOOK_PTSZ(MemPrefetchAsync, , 8000, PREFETCH, "cudaMemPrefetch",
    (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
    (address, bytes, device, stream),
    queue_prefetch(c, stream, 1), gt_hook_add_prefetch(c, address, bytes, device))
GT_CU_HOOK_PTSZ(MemPrefetchAsync, _v2, 12020, PREFETCH, "cudaMemPrefetch",
    (CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags, CUstream stream),
    (address, bytes, location, flags, stream),
    queue_prefetch(c, stream, 1), gt_hook_add_prefetch(c, address, bytes, device_at(location)))
GT_CU_HOOK(MemAdvise, , 8000, OTHER, "cudaMemAdvise",
    (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device),
    (address, bytes, advice, device), NOTHING, NOTHING)
GT_CU_HOOK(MemAdvise, _v2, 12020, OTHER, "cudaMemAdvise",
    (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location),
    (address, bytes, advice, location), NOTHING, NOTHING)
GT_CU_HOOK_PTSZ(StreamAttachMemAsync, , 6000, WAIT, "cudaStreamAttachMem",
    (CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags),
    (stream, address, bytes, flags), NOTHING, gt_hook_add_wait(c, stream, GT_WAIT_OTHER, address))

#define PREFETCH_BATCH(Name, runtime)                                                              \
GT_CU_HOOK_PTSZ(Name, , 13000, PREFETCH, runtime,                                                  \
    (CUdeviceptr *addresses, size_t *sizes, size_t count, CUmemLocation *locations,                \
     size_t *starts, size_t location_count, unsigned long long flags, CUstream stream),            \
    (addresses, sizes, count, locations, starts, location_count, flags, stream),                   \
    queue_prefetch(c, stream, count),                                                              \
    add_prefetches(c, addresses, sizes, count, locations, starts, location_count))
PREFETCH_BATCH(MemPrefetchBatchAsync, "cudaMemPrefetch")
PREFETCH_BATCH(MemDiscardAndPrefetchBatchAsync, "cudaMemDiscard")
GT_CU_HOOK_PTSZ(MemDiscardBatchAsync, , 13000, WAIT, "cudaMemDiscard",
    (CUdeviceptr *addresses, size_t *sizes, size_t count, unsigned long long flags,
     CUstream stream),
    (addresses, sizes, count, flags, stream),
    NOTHING, gt_hook_add_wait(c, stream, GT_WAIT_OTHER, 0))
GT_CU_HOOK_PTSZ(MemBatchDecompressAsync, , 12060, WAIT, NULL,
    (CUmemDecompressParams *list, size_t count, unsigned flags, size_t *failed, CUstream stream),
    (list, count, flags, failed, stream), NOTHING, gt_hook_add_wait(c, stream, GT_WAIT_OTHER, 0))
/* clang-format on */
