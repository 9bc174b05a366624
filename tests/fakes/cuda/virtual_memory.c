// The virtual-memory API, built on the host's virtual memory. A physical allocation is a shared
// mapping, and cuMemMap makes a second view of the same pages. None of these objects belongs to a
// context.
#include "tests/fakes/cuda/internal.h"

#include <sys/mman.h>

#define GRANULE_BYTES ((size_t)2 << 20)

struct region {
    struct sim_object object;
    char *base;
    size_t bytes;
    CUdevice device; // The device of a physical allocation.
    int references;  // Counts the handle and each mapping.
};

static struct sim_pool reservations = {.slot_bytes = sizeof(struct region)};
static struct sim_pool physicals = {.slot_bytes = sizeof(struct region)};

static bool is_whole(size_t bytes) {
    return bytes > 0 && bytes % GRANULE_BYTES == 0;
}

static char *map_nothing(void *address, size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    return mmap(address, bytes, PROT_NONE, flags, -1, 0);
}

static struct region *find_reservation(CUdeviceptr address, size_t bytes) {
    for (size_t i = 0; i < reservations.used; i++) {
        struct region *region = sim_pool_at(&reservations, i);
        size_t offset = address - (uintptr_t)region->base;
        if (region->object.live && offset < region->bytes && bytes <= region->bytes - offset) {
            return region;
        }
    }
    return NULL;
}

static CUresult reserve(CUdeviceptr *out, size_t bytes, size_t alignment,
                        unsigned long long flags) {
    if (!out || !is_whole(bytes) || (alignment & (alignment - 1)) || flags) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    alignment = alignment > GRANULE_BYTES ? alignment : GRANULE_BYTES;
    char *start = bytes <= SIZE_MAX - alignment ? map_nothing(NULL, bytes + alignment) : MAP_FAILED;
    if (start == MAP_FAILED) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct region *region = sim_pool_new(&reservations, NULL);
    if (!region) {
        munmap(start, bytes + alignment);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    size_t lead = -(uintptr_t)start & (alignment - 1);
    if (lead) {
        munmap(start, lead);
    }
    munmap(start + lead + bytes, alignment - lead);
    region->base = start + lead;
    region->bytes = bytes;
    *out = (uintptr_t)region->base;
    return CUDA_SUCCESS;
}

static CUresult free_reservation(CUdeviceptr address, size_t bytes) {
    struct region *region = find_reservation(address, bytes);
    if (!region || region->bytes != bytes) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    for (size_t offset = 0; offset < bytes; offset += GRANULE_BYTES) {
        if (sim_memory_find(region->base + offset)) {
            return CUDA_ERROR_INVALID_VALUE;
        }
    }
    munmap(region->base, bytes);
    sim_pool_free(&reservations, &region->object);
    return CUDA_SUCCESS;
}

static void drop(struct region *physical) {
    if (--physical->references > 0) {
        return;
    }
    if (physical->base != MAP_FAILED) {
        munmap(physical->base, physical->bytes);
    }
    sim_memory_refund(physical->device, physical->bytes);
    sim_pool_free(&physicals, &physical->object);
}

static CUresult create(CUmemGenericAllocationHandle *out, size_t bytes,
                       const CUmemAllocationProp *properties, unsigned long long flags) {
    if (!out || !is_whole(bytes) || !properties || flags ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    CUdevice device = properties->location.id;
    if (sim_device_check(device)) {
        return CUDA_ERROR_INVALID_DEVICE;
    }
    if (!sim_memory_charge(device, bytes)) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct region *physical = sim_pool_new(&physicals, NULL);
    if (!physical) {
        sim_memory_refund(device, bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    physical->bytes = bytes;
    physical->device = device;
    physical->references = 1;
    physical->base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (physical->base == MAP_FAILED) {
        drop(physical);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *out = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

static CUresult release(CUmemGenericAllocationHandle handle) {
    struct region *physical = sim_pool_find(&physicals, (void *)handle);
    if (!physical) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    physical->object.live = false;
    drop(physical);
    return CUDA_SUCCESS;
}

static CUresult map(CUdeviceptr address, size_t bytes, size_t offset,
                    CUmemGenericAllocationHandle handle, unsigned long long flags) {
    struct region *physical = sim_pool_find(&physicals, (void *)handle);
    char *base = (char *)address;
    if (!physical || !is_whole(address) || !is_whole(bytes) || bytes > physical->bytes || offset ||
        flags || !find_reservation(address, bytes)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_allocation record = {
        .base = base,
        .bytes = bytes,
        .kind = SIM_DEVICE,
        .origin = SIM_FROM_MAP,
        .device = physical->device,
        .owner = physical,
        .inaccessible = true,
    };
    if (sim_memory_insert(record) != CUDA_SUCCESS) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    // With an old size of 0, mremap makes a second view of the pages instead of moving them.
    if (mremap(physical->base, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, base) == MAP_FAILED) {
        sim_memory_release(sim_memory_find(base));
        return CUDA_ERROR_MAP_FAILED;
    }
    physical->references++;
    return CUDA_SUCCESS;
}

static bool is_whole_mappings(CUdeviceptr address, size_t bytes) {
    size_t done = 0;
    while (done < bytes) {
        const struct sim_allocation *mapping = sim_memory_find((void *)(address + done));
        if (!mapping || mapping->origin != SIM_FROM_MAP ||
            (uintptr_t)mapping->base != address + done) {
            return false;
        }
        done += mapping->bytes;
    }
    return bytes > 0 && done == bytes;
}

static CUresult set_access(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                           size_t count) {
    if (!access || !count || !is_whole_mappings(address, bytes)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    for (size_t done = 0; done < bytes;) {
        struct sim_allocation *mapping = sim_memory_find((void *)(address + done));
        mapping->inaccessible = access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
        done += mapping->bytes;
    }
    return CUDA_SUCCESS;
}

static CUresult unmap(CUdeviceptr address, size_t bytes) {
    if (!is_whole_mappings(address, bytes)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    map_nothing((void *)address, bytes);
    for (size_t done = 0; done < bytes;) {
        struct sim_allocation *mapping = sim_memory_find((void *)(address + done));
        done += mapping->bytes;
        drop(mapping->owner);
        sim_memory_release(mapping);
    }
    return CUDA_SUCCESS;
}

static CUresult get_granularity(size_t *out, const CUmemAllocationProp *properties,
                                CUmemAllocationGranularity_flags option) {
    if (!out || !properties || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *out = GRANULE_BYTES;
    return CUDA_SUCCESS;
}

SIM_API(cuMemAddressReserve,
        (CUdeviceptr * out, size_t bytes, size_t alignment,
         CUdeviceptr hint __attribute__((unused)), unsigned long long flags),
        reserve(out, bytes, alignment, flags))
SIM_API(cuMemAddressFree, (CUdeviceptr address, size_t bytes), free_reservation(address, bytes))
SIM_API(cuMemCreate,
        (CUmemGenericAllocationHandle * out, size_t bytes, const CUmemAllocationProp *properties,
         unsigned long long flags),
        create(out, bytes, properties, flags))
SIM_API(cuMemRelease, (CUmemGenericAllocationHandle handle), release(handle))
SIM_API(cuMemMap,
        (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
         unsigned long long flags),
        map(address, bytes, offset, handle, flags))
SIM_API(cuMemUnmap, (CUdeviceptr address, size_t bytes), unmap(address, bytes))
SIM_API(cuMemSetAccess,
        (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count),
        set_access(address, bytes, access, count))
SIM_API(cuMemGetAllocationGranularity,
        (size_t * out, const CUmemAllocationProp *properties,
         CUmemAllocationGranularity_flags option),
        get_granularity(out, properties, option))
