/* Hooks for allocating and freeing memory. hip/hook.h explains the rows. */
#include "preload/hip/devices.h"
#include "preload/hip/hook.h"
#include "preload/hip/memory.h"

/* Records an allocation that a reset of the current device frees. */
static void add_alloc(struct gt_hook_call *c, enum gt_memory_kind kind, const void *address,
                      uint64_t bytes) {
    gt_hook_add_alloc(c, kind, (uintptr_t)address, bytes, gt_hip_context_current());
}

/* The recorded size does not include any padding that the runtime adds. */
static void add_array(struct gt_hook_call *c, const void *array, uint64_t element_bytes,
                      hipExtent extent, unsigned flags, unsigned levels) {
    bool layered = flags & (hipArrayLayered | hipArrayCubemap);
    add_alloc(c, GT_MEMORY_ARRAY, array,
              gt_array_elements(extent.width, extent.height, extent.depth, layered, levels) *
                  element_bytes);
}

static uint64_t format_bytes(hipArray_Format format) {
    if (format == HIP_AD_FORMAT_UNSIGNED_INT8 || format == HIP_AD_FORMAT_SIGNED_INT8) {
        return 1;
    }
    return format == HIP_AD_FORMAT_UNSIGNED_INT16 || format == HIP_AD_FORMAT_SIGNED_INT16 ||
                   format == HIP_AD_FORMAT_HALF
               ? 2
               : 4;
}

static hipExtent extent_of(size_t width, size_t height, size_t depth) {
    return (hipExtent){width, height, depth};
}

/* clang-format off */
#define ALLOCATES(KIND, address, bytes) add_alloc(c, GT_MEMORY_##KIND, address, bytes)
#define OUTLIVES_RESET(KIND, address) \
    gt_hook_add_alloc(c, GT_MEMORY_##KIND, (uintptr_t)(address), bytes, NULL)
#define ALLOCATOR(HOOK, Name, KIND) \
HOOK(Name, ALLOC, (void **out, size_t bytes), (out, bytes), NOTHING, ALLOCATES(KIND, *out, bytes))
#define FLAGGED_ALLOCATOR(HOOK, Name, KIND)                                                        \
HOOK(Name, ALLOC, (void **out, size_t bytes, unsigned flags), (out, bytes, flags),                 \
    NOTHING, ALLOCATES(KIND, *out, bytes))
#define DEALLOCATOR(HOOK, Name, Handle, KIND) \
HOOK(Name, FREE, (Handle handle), (handle), NOTHING, FREES(KIND, handle, 0))

/* The headers deprecate some of these functions, so their rows must be unchecked. */
ALLOCATOR(GT_HIP_HOOK, Malloc, DEVICE)
ALLOCATOR(GT_HIP_HOOK_UNCHECKED, MallocHost, PINNED)
ALLOCATOR(GT_HIP_HOOK_UNCHECKED, MemAllocHost, PINNED)
FLAGGED_ALLOCATOR(GT_HIP_HOOK, ExtMallocWithFlags, DEVICE)
FLAGGED_ALLOCATOR(GT_HIP_HOOK, HostMalloc, PINNED)
FLAGGED_ALLOCATOR(GT_HIP_HOOK_UNCHECKED, HostAlloc, PINNED)
FLAGGED_ALLOCATOR(GT_HIP_HOOK, MallocManaged, MANAGED)
DEALLOCATOR(GT_HIP_HOOK, Free, void *, DEVICE)
DEALLOCATOR(GT_HIP_HOOK, HostFree, void *, PINNED)
DEALLOCATOR(GT_HIP_HOOK_UNCHECKED, FreeHost, void *, PINNED)
DEALLOCATOR(GT_HIP_HOOK, HostUnregister, void *, REGISTERED)
DEALLOCATOR(GT_HIP_HOOK, FreeArray, hipArray_t, ARRAY)
DEALLOCATOR(GT_HIP_HOOK, ArrayDestroy, hipArray_t, ARRAY)
DEALLOCATOR(GT_HIP_HOOK, FreeMipmappedArray, hipMipmappedArray_t, ARRAY)
DEALLOCATOR(GT_HIP_HOOK_UNCHECKED, MipmappedArrayDestroy, hipMipmappedArray_t, ARRAY)
DEALLOCATOR(GT_HIP_HOOK, MemRelease, hipMemGenericAllocationHandle_t, PHYSICAL)

GT_HIP_HOOK(HostRegister, ALLOC, (void *address, size_t bytes, unsigned flags),
    (address, bytes, flags), NOTHING, ALLOCATES(REGISTERED, address, bytes))
GT_HIP_HOOK(MallocPitch, ALLOC, (void **out, size_t *pitch, size_t width, size_t height),
    (out, pitch, width, height), NOTHING, ALLOCATES(DEVICE, *out, *out ? *pitch * height : 0))
GT_HIP_HOOK(MemAllocPitch, ALLOC,
    (void **out, size_t *pitch, size_t width, size_t height, unsigned element),
    (out, pitch, width, height, element),
    NOTHING, ALLOCATES(DEVICE, *out, *out ? *pitch * height : 0))
GT_HIP_HOOK(Malloc3D, ALLOC, (hipPitchedPtr *out, hipExtent extent), (out, extent),
    NOTHING, ALLOCATES(DEVICE, out->ptr, out->pitch * extent.height * extent.depth))

GT_HIP_HOOK(MallocArray, ALLOC,
    (hipArray_t *out, const hipChannelFormatDesc *channels, size_t width, size_t height,
     unsigned flags),
    (out, channels, width, height, flags), NOTHING,
    add_array(c, *out, gt_hip_channel_bytes(channels), extent_of(width, height, 0), flags, 1))
GT_HIP_HOOK(Malloc3DArray, ALLOC,
    (hipArray_t *out, const hipChannelFormatDesc *channels, hipExtent extent, unsigned flags),
    (out, channels, extent, flags),
    NOTHING, add_array(c, *out, gt_hip_channel_bytes(channels), extent, flags, 1))
GT_HIP_HOOK(MallocMipmappedArray, ALLOC,
    (hipMipmappedArray_t *out, const hipChannelFormatDesc *channels, hipExtent extent,
     unsigned levels, unsigned flags),
    (out, channels, extent, levels, flags),
    NOTHING, add_array(c, *out, gt_hip_channel_bytes(channels), extent, flags, levels))
GT_HIP_HOOK(ArrayCreate, ALLOC, (hipArray_t *out, const HIP_ARRAY_DESCRIPTOR *p), (out, p), NOTHING,
    add_array(c, *out, gt_hip_element_bytes(*out), extent_of(p->Width, p->Height, 0), 0, 1))
GT_HIP_HOOK(Array3DCreate, ALLOC, (hipArray_t *out, const HIP_ARRAY3D_DESCRIPTOR *p), (out, p),
    NOTHING, add_array(c, *out, gt_hip_element_bytes(*out),
                       extent_of(p->Width, p->Height, p->Depth), p->Flags, 1))
GT_HIP_HOOK_UNCHECKED(MipmappedArrayCreate, ALLOC,
    (hipMipmappedArray_t *out, HIP_ARRAY3D_DESCRIPTOR *p, unsigned levels), (out, p, levels),
    NOTHING, add_array(c, *out, format_bytes(p->Format) * p->NumChannels,
                       extent_of(p->Width, p->Height, p->Depth), p->Flags, levels))

GT_HIP_HOOK(MallocAsync, ALLOC, (void **out, size_t bytes, hipStream_t stream),
    (out, bytes, stream),
    NOTHING, gt_hook_add_ordered_alloc(c, gt_hip_pointer_operand(*out), bytes, stream))
GT_HIP_HOOK(MallocFromPoolAsync, ALLOC,
    (void **out, size_t bytes, hipMemPool_t pool, hipStream_t stream), (out, bytes, pool, stream),
    NOTHING, gt_hook_add_ordered_alloc(c, gt_hip_pointer_operand(*out), bytes, stream))
GT_HIP_HOOK(FreeAsync, FREE, (void *address, hipStream_t stream), (address, stream),
    NOTHING, gt_hook_add_ordered_free(c, (uintptr_t)address, stream))
GT_HIP_HOOK(MemPoolCreate, OTHER, (hipMemPool_t *out, const hipMemPoolProps *properties),
    (out, properties), NOTHING, NOTHING)
GT_HIP_HOOK(MemPoolDestroy, OTHER, (hipMemPool_t pool), (pool), NOTHING, NOTHING)
GT_HIP_HOOK(MemPoolTrimTo, OTHER, (hipMemPool_t pool, size_t bytes), (pool, bytes),
    NOTHING, NOTHING)

/* These map another process's memory. They allocate nothing in this process, but are slow enough to
 * be worth recording. */
GT_HIP_HOOK(IpcOpenMemHandle, OTHER, (void **out, hipIpcMemHandle_t handle, unsigned flags),
    (out, handle, flags), NOTHING, NOTHING)
GT_HIP_HOOK(IpcCloseMemHandle, OTHER, (void *address), (address), NOTHING, NOTHING)

/* The layout of hipMemAllocationProp differs between HIP versions, so the allocation's device is
 * left unknown. */
GT_HIP_HOOK(MemCreate, ALLOC,
    (hipMemGenericAllocationHandle_t *out, size_t bytes, const hipMemAllocationProp *properties,
     unsigned long long flags),
    (out, bytes, properties, flags), NOTHING, OUTLIVES_RESET(PHYSICAL, *out))
GT_HIP_HOOK(MemAddressReserve, ALLOC,
    (void **out, size_t bytes, size_t alignment, void *hint, unsigned long long flags),
    (out, bytes, alignment, hint, flags), NOTHING, OUTLIVES_RESET(RESERVED, *out))
GT_HIP_HOOK(MemAddressFree, FREE, (void *address, size_t bytes), (address, bytes),
    NOTHING, FREES(RESERVED, address, bytes))
GT_HIP_HOOK(MemMap, ALLOC,
    (void *address, size_t bytes, size_t offset, hipMemGenericAllocationHandle_t handle,
     unsigned long long flags),
    (address, bytes, offset, handle, flags), NOTHING, OUTLIVES_RESET(MAPPED, address))
GT_HIP_HOOK(MemUnmap, FREE, (void *address, size_t bytes), (address, bytes),
    NOTHING, FREES(MAPPED, address, bytes))
GT_HIP_HOOK(MemSetAccess, OTHER,
    (void *address, size_t bytes, const hipMemAccessDesc *access, size_t count),
    (address, bytes, access, count), NOTHING, NOTHING)
GT_HIP_HOOK(MemMapArrayAsync, WAIT, (hipArrayMapInfo *list, unsigned count, hipStream_t stream),
    (list, count, stream), NOTHING, WAITS(OTHER, 0))
/* clang-format on */
