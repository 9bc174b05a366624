/* Hooks for allocating and freeing memory. cuda/hook.h explains the rows. */
#include "preload/cuda/contexts.h"
#include "preload/cuda/hook.h"
#include "preload/cuda/memory.h"

/* Records an allocation that is freed when the current context ends. */
static void add_alloc(struct gt_hook_call *c, enum gt_memory_kind kind, uint64_t address,
                      uint64_t bytes) {
    gt_hook_add_alloc(c, kind, address, bytes, gt_cu_context_current());
}

/* The recorded size does not include any padding that the driver adds. */
static void add_array(struct gt_hook_call *c, const void *array, uint64_t element_bytes,
                      uint64_t width, uint64_t height, uint64_t depth, unsigned flags,
                      unsigned levels) {
    bool layered = flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    add_alloc(c, GT_MEMORY_ARRAY, (uintptr_t)array,
              gt_array_elements(width, height, depth, layered, levels) * element_bytes);
}

static void add_physical(struct gt_hook_call *c, uint64_t handle, uint64_t bytes,
                         CUmemLocation location) {
    bool on_device = location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    gt_call_record_add(&c->record, GT_REC_ALLOC)->alloc =
        (struct gt_rec_alloc){.call = c->record.id,
                              .kind = on_device ? GT_MEMORY_PHYSICAL : GT_MEMORY_PHYSICAL_HOST,
                              .address = handle,
                              .bytes = bytes,
                              .device_plus_1 = on_device ? (uint64_t)location.id + 1 : 0};
}

/* clang-format off */
#define ALLOCATES(KIND, address, bytes) add_alloc(c, GT_MEMORY_##KIND, (uintptr_t)(address), bytes)
#define ALLOCATES_ARRAY(depth, flags, levels) \
    add_array(c, *out, gt_cu_element_bytes(p->Format, p->NumChannels), p->Width, p->Height, depth, \
              flags, levels)

/* NOLINTBEGIN(bugprone-macro-parentheses): types */
#define VERSIONED_ALLOCS(variant, version, Ptr, Size, Array2D, Array3D)                            \
GT_CU_HOOK(MemAlloc, variant, version, ALLOC, "cudaMalloc", (Ptr *out, Size bytes), (out, bytes),  \
    NOTHING, ALLOCATES(DEVICE, *out, bytes))                                                       \
GT_CU_HOOK(MemAllocPitch, variant, version, ALLOC, "cudaMalloc",                                   \
    (Ptr *out, Size *pitch, Size width, Size height, unsigned element),                            \
    (out, pitch, width, height, element),                                                          \
    NOTHING, ALLOCATES(DEVICE, *out, (uint64_t)*pitch * height))                                   \
GT_CU_HOOK(MemAllocHost, variant, version, ALLOC, "cudaMallocHost", (void **out, Size bytes),      \
    (out, bytes), NOTHING, ALLOCATES(PINNED, *out, bytes))                                         \
GT_CU_HOOK(MemFree, variant, version, FREE, "cudaFree", (Ptr address), (address),                  \
    NOTHING, FREES(DEVICE, address, 0))                                                            \
GT_CU_HOOK(MemGetInfo, variant, version, OTHER, "cudaMemGetInfo", (Size *unused, Size *total),     \
    (unused, total), NOTHING, NOTHING)                                                             \
GT_CU_HOOK(ArrayCreate, variant, version, ALLOC, "cudaMalloc", (CUarray *out, const Array2D *p),   \
    (out, p), NOTHING, ALLOCATES_ARRAY(0, 0, 1))                                                   \
GT_CU_HOOK(Array3DCreate, variant, version, ALLOC, "cudaMalloc", (CUarray *out, const Array3D *p), \
    (out, p), NOTHING, ALLOCATES_ARRAY(p->Depth, p->Flags, 1))
/* NOLINTEND(bugprone-macro-parentheses) */

VERSIONED_ALLOCS(_v2, 3020, CUdeviceptr, size_t, CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR)
VERSIONED_ALLOCS(, 2000, CUdeviceptr_v1, unsigned, CUDA_ARRAY_DESCRIPTOR_v1,
    CUDA_ARRAY3D_DESCRIPTOR_v1)

GT_CU_HOOK(MemAllocManaged, , 6000, ALLOC, "cudaMalloc",
    (CUdeviceptr *out, size_t bytes, unsigned flags), (out, bytes, flags),
    NOTHING, ALLOCATES(MANAGED, *out, bytes))
GT_CU_HOOK(MemHostAlloc, , 2020, ALLOC, "cudaMallocHost|cudaHostAlloc",
    (void **out, size_t bytes, unsigned flags), (out, bytes, flags),
    NOTHING, ALLOCATES(PINNED, *out, bytes))
GT_CU_HOOK(MemFreeHost, , 2000, FREE, "cudaFree", (void *address), (address),
    NOTHING, FREES(PINNED, address, 0))
GT_CU_HOOK(MemHostRegister, , 4000, ALLOC, "cudaHostRegister",
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags),
    NOTHING, ALLOCATES(REGISTERED, address, bytes))
GT_CU_HOOK(MemHostRegister, _v2, 6050, ALLOC, "cudaHostRegister",
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags),
    NOTHING, ALLOCATES(REGISTERED, address, bytes))
GT_CU_HOOK(MemHostUnregister, , 4000, FREE, "cudaHostUnregister", (void *address), (address),
    NOTHING, FREES(REGISTERED, address, 0))
GT_CU_HOOK(ArrayDestroy, , 2000, FREE, "cudaFree", (CUarray array), (array),
    NOTHING, FREES(ARRAY, array, 0))
GT_CU_HOOK(MipmappedArrayCreate, , 5000, ALLOC, "cudaMalloc",
    (CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *p, unsigned levels), (out, p, levels),
    NOTHING, ALLOCATES_ARRAY(p->Depth, p->Flags, levels))
GT_CU_HOOK(MipmappedArrayDestroy, , 5000, FREE, "cudaFree", (CUmipmappedArray array), (array),
    NOTHING, FREES(ARRAY, array, 0))

GT_CU_HOOK_PTSZ(MemAllocAsync, , 11020, ALLOC, "cudaMalloc",
    (CUdeviceptr *out, size_t bytes, CUstream stream), (out, bytes, stream),
    NOTHING, gt_hook_add_ordered_alloc(c, gt_cu_pointer_operand(*out), bytes, stream))
GT_CU_HOOK_PTSZ(MemAllocFromPoolAsync, , 11020, ALLOC, "cudaMalloc",
    (CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream),
    (out, bytes, pool, stream),
    NOTHING, gt_hook_add_ordered_alloc(c, gt_cu_pointer_operand(*out), bytes, stream))
GT_CU_HOOK_PTSZ(MemFreeAsync, , 11020, FREE, "cudaFree", (CUdeviceptr address, CUstream stream),
    (address, stream), NOTHING, gt_hook_add_ordered_free(c, address, stream))
GT_CU_HOOK(MemPoolCreate, , 11020, OTHER, "cudaMemPoolCreate",
    (CUmemoryPool *out, const CUmemPoolProps *properties), (out, properties), NOTHING, NOTHING)
GT_CU_HOOK(MemPoolDestroy, , 11020, OTHER, "cudaMemPoolDestroy", (CUmemoryPool pool), (pool),
    NOTHING, NOTHING)
GT_CU_HOOK(MemPoolTrimTo, , 11020, OTHER, "cudaMemPoolTrimTo", (CUmemoryPool pool, size_t bytes),
    (pool, bytes), NOTHING, NOTHING)

GT_CU_HOOK(MemAddressReserve, , 10020, ALLOC, NULL,
    (CUdeviceptr *out, size_t bytes, size_t alignment, CUdeviceptr hint, unsigned long long flags),
    (out, bytes, alignment, hint, flags),
    NOTHING, gt_hook_add_alloc(c, GT_MEMORY_RESERVED, *out, bytes, NULL))
GT_CU_HOOK(MemAddressFree, , 10020, FREE, NULL, (CUdeviceptr address, size_t bytes),
    (address, bytes), NOTHING, FREES(RESERVED, address, bytes))
GT_CU_HOOK(MemCreate, , 10020, ALLOC, NULL,
    (CUmemGenericAllocationHandle *out, size_t bytes, const CUmemAllocationProp *properties,
     unsigned long long flags),
    (out, bytes, properties, flags), NOTHING, add_physical(c, *out, bytes, properties->location))
GT_CU_HOOK(MemRelease, , 10020, FREE, NULL, (CUmemGenericAllocationHandle handle), (handle),
    NOTHING, FREES(PHYSICAL, handle, 0))
GT_CU_HOOK(MemMap, , 10020, ALLOC, NULL,
    (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags),
    (address, bytes, offset, handle, flags),
    NOTHING, gt_hook_add_alloc(c, GT_MEMORY_MAPPED, address, bytes, NULL))
GT_CU_HOOK(MemUnmap, , 10020, FREE, NULL, (CUdeviceptr address, size_t bytes), (address, bytes),
    NOTHING, FREES(MAPPED, address, bytes))
GT_CU_HOOK(MemSetAccess, , 10020, OTHER, NULL,
    (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count),
    (address, bytes, access, count), NOTHING, NOTHING)
GT_CU_HOOK_PTSZ(MemMapArrayAsync, , 11010, WAIT, NULL,
    (CUarrayMapInfo *list, unsigned count, CUstream stream), (list, count, stream),
    NOTHING, gt_hook_add_wait(c, stream, GT_WAIT_OTHER, 0))

/* These map another process's memory. They allocate nothing in this process, but are slow enough to
 * be worth recording. */
GT_CU_HOOK(IpcOpenMemHandle, , 4010, OTHER, "cudaIpcOpenMemHandle",
    (CUdeviceptr *out, CUipcMemHandle handle, unsigned flags), (out, handle, flags),
    NOTHING, NOTHING)
GT_CU_HOOK(IpcOpenMemHandle, _v2, 11000, OTHER, "cudaIpcOpenMemHandle",
    (CUdeviceptr *out, CUipcMemHandle handle, unsigned flags), (out, handle, flags),
    NOTHING, NOTHING)
GT_CU_HOOK(IpcCloseMemHandle, , 4010, OTHER, "cudaIpcCloseMemHandle", (CUdeviceptr address),
    (address), NOTHING, NOTHING)
/* clang-format on */
