// The table of all memory that the driver knows, and the basic allocation calls. Device memory is
// host memory, so the host can dereference a device pointer.
#include "tests/fakes/cuda/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 512,
    // Allocations from this size up use mmap, so that a huge one costs nothing until it is touched.
    MAP_FROM_BYTES = 128 * 1024,
};

static struct sim_allocation *allocations; // Sorted by address.
static size_t count;
static size_t capacity;
static size_t used_bytes[SIM_MAX_DEVICES];

static size_t first_above(const void *address) {
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)allocations[middle].base <= (uintptr_t)address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct sim_allocation *sim_memory_find(const void *address) {
    size_t above = first_above(address);
    if (above == 0) {
        return NULL;
    }
    struct sim_allocation *allocation = &allocations[above - 1];
    return (uintptr_t)address - (uintptr_t)allocation->base < allocation->bytes ? allocation : NULL;
}

// Returns whether the whole range is accessible. A range may cross into the next allocation only
// from a mapping of the virtual-memory API.
bool sim_memory_covers(const void *address, size_t bytes) {
    const char *next = address;
    while (bytes > 0) {
        const struct sim_allocation *allocation = sim_memory_find(next);
        if (!allocation || allocation->inaccessible) {
            return false;
        }
        size_t available = allocation->base + allocation->bytes - next;
        if (available >= bytes || allocation->origin != SIM_FROM_MAP) {
            return available >= bytes;
        }
        next += available;
        bytes -= available;
    }
    return true;
}

CUresult sim_memory_insert(struct sim_allocation record) {
    size_t index = first_above(record.base);
    if (sim_memory_find(record.base) ||
        (index < count &&
         (uintptr_t)allocations[index].base - (uintptr_t)record.base < record.bytes)) {
        return CUDA_ERROR_ALREADY_MAPPED;
    }
    if (count == capacity) {
        struct sim_allocation *grown = realloc(allocations, (2 * capacity + 64) * sizeof *grown);
        if (!grown) {
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        allocations = grown;
        capacity = 2 * capacity + 64;
    }
    memmove(&allocations[index + 1], &allocations[index], (count++ - index) * sizeof record);
    record.id = sim_next_id();
    allocations[index] = record;
    return CUDA_SUCCESS;
}

bool sim_memory_charge(CUdevice device, size_t bytes) {
    if (bytes > SIM_DEVICE_BYTES - used_bytes[device]) {
        return false;
    }
    used_bytes[device] += bytes;
    return true;
}

void sim_memory_refund(CUdevice device, size_t bytes) {
    used_bytes[device] -= bytes;
}

static size_t device_bytes(const struct sim_allocation *allocation) {
    return allocation->kind == SIM_DEVICE || allocation->kind == SIM_ARRAY ? allocation->bytes : 0;
}

static char *new_bytes(size_t bytes) {
    void *base;
    if (bytes < MAP_FROM_BYTES) {
        return posix_memalign(&base, ALIGNMENT, bytes) == 0 ? memset(base, 0, bytes) : NULL;
    }
    base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

static void give_back(const struct sim_allocation *allocation) {
    sim_memory_refund(allocation->device, device_bytes(allocation));
    if (allocation->bytes < MAP_FROM_BYTES) {
        free(allocation->base);
    } else if (allocation->base) {
        munmap(allocation->base, allocation->bytes);
    }
}

CUresult sim_memory_allocate(struct sim_allocation record, char **base) {
    if (!sim_memory_charge(record.device, device_bytes(&record))) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    record.base = new_bytes(record.bytes);
    if (!record.base || sim_memory_insert(record) != CUDA_SUCCESS) {
        give_back(&record);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *base = record.base;
    return CUDA_SUCCESS;
}

void sim_memory_release(struct sim_allocation *allocation) {
    if (allocation->origin == SIM_FROM_ALLOC || allocation->origin == SIM_FROM_MODULE) {
        give_back(allocation);
    }
    count--;
    memmove(allocation, allocation + 1, (allocations + count - allocation) * sizeof *allocation);
}

void sim_memory_release_all(const void *context_or_owner) {
    for (size_t i = count; i-- > 0;) {
        if (allocations[i].context == context_or_owner ||
            allocations[i].owner == context_or_owner) {
            sim_memory_release(&allocations[i]);
        }
    }
}

size_t sim_memory_owned_bytes(const void *owner) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += allocations[i].owner == owner ? allocations[i].bytes : 0;
    }
    return bytes;
}

static CUresult enter_unsafe(struct sim_context **context) {
    CUresult result = sim_context_current(context);
    return result ? result : sim_capture_check_unsafe_call();
}

// Allocates memory, and stores its address in `out`. `out` may be a CUdeviceptr * or a void **,
// since a CUdeviceptr has the same representation as a pointer.
static CUresult allocate(void *out, size_t bytes, enum sim_memory_kind kind, unsigned flags) {
    struct sim_context *context;
    CUresult result = enter_unsafe(&context);
    if (result) {
        return result;
    }
    if (!out || (!bytes && kind != SIM_PINNED)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_allocation record = {.bytes = bytes,
                                    .kind = kind,
                                    .context = context,
                                    .device = context->device,
                                    .flags = flags};
    char *base = NULL;
    result = bytes ? sim_memory_allocate(record, &base) : CUDA_SUCCESS;
    if (!result) {
        memcpy(out, &base, sizeof base);
    }
    return result;
}

static CUresult allocate_pitched(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                                 unsigned element_bytes) {
    size_t padded = (width + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t bytes;
    if (!pitch || (element_bytes != 4 && element_bytes != 8 && element_bytes != 16) ||
        __builtin_mul_overflow(padded, height, &bytes)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    CUresult result = allocate(out, bytes, SIM_DEVICE, 0);
    if (!result) {
        *pitch = padded;
    }
    return result;
}

static struct sim_allocation *find_freeable(const void *base, bool host, enum sim_origin origin) {
    struct sim_allocation *found = sim_memory_find(base);
    if (!found || found->base != base || found->origin != origin || found->freeing) {
        return NULL;
    }
    return found->kind != SIM_ARRAY && host == (found->kind == SIM_PINNED) ? found : NULL;
}

// As in the real driver, freeing first waits for the work of the memory's context.
static CUresult release(const void *base, bool host, enum sim_origin origin) {
    struct sim_context *context;
    CUresult result = enter_unsafe(&context);
    if (result) {
        return result;
    }
    struct sim_allocation *allocation = find_freeable(base, host, origin);
    if (allocation) {
        result = sim_timeline_await_context(allocation->context);
        allocation = find_freeable(base, host, origin);
    }
    if (result) {
        return result;
    }
    if (allocation) {
        sim_memory_release(allocation);
        return CUDA_SUCCESS;
    }
    if (origin == SIM_FROM_REGISTER) {
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    }
    return base ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUresult register_host(void *base, size_t bytes, unsigned flags) {
    const unsigned known_flags = 0xf;
    struct sim_context *context;
    CUresult result = enter_unsafe(&context);
    if (result) {
        return result;
    }
    if (!base || !bytes || bytes > UINTPTR_MAX - (uintptr_t)base || (flags & ~known_flags)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    result = sim_memory_insert((struct sim_allocation){
        .base = base,
        .bytes = bytes,
        .kind = SIM_PINNED,
        .origin = SIM_FROM_REGISTER,
        .context = context,
        .device = context->device,
        .flags = flags,
    });
    return result == CUDA_ERROR_ALREADY_MAPPED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : result;
}

static CUresult get_info(size_t *free_bytes, size_t *total_bytes) {
    struct sim_context *context;
    CUresult result = sim_context_current(&context);
    if (!result && free_bytes) {
        *free_bytes = SIM_DEVICE_BYTES - used_bytes[context->device];
    }
    if (!result && total_bytes) {
        *total_bytes = SIM_DEVICE_BYTES;
    }
    return result;
}

SIM_API(cuMemAlloc_v2, (CUdeviceptr * out, size_t bytes), allocate(out, bytes, SIM_DEVICE, 0))
SIM_API(cuMemAllocPitch_v2,
        (CUdeviceptr * out, size_t *pitch, size_t width, size_t height, unsigned element_bytes),
        allocate_pitched(out, pitch, width, height, element_bytes))
SIM_API(cuMemAllocManaged, (CUdeviceptr * out, size_t bytes, unsigned flags),
        flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST
            ? allocate(out, bytes, SIM_MANAGED, flags)
            : CUDA_ERROR_INVALID_VALUE)
SIM_API(cuMemAllocHost_v2, (void **out, size_t bytes), allocate(out, bytes, SIM_PINNED, 0))
SIM_API(cuMemHostAlloc, (void **out, size_t bytes, unsigned flags),
        flags > 7 ? CUDA_ERROR_INVALID_VALUE : allocate(out, bytes, SIM_PINNED, flags))
SIM_API(cuMemFree_v2, (CUdeviceptr address), release((void *)address, false, SIM_FROM_ALLOC))
SIM_API(cuMemFreeHost, (void *base), release(base, true, SIM_FROM_ALLOC))
SIM_API(cuMemHostRegister, (void *base, size_t bytes, unsigned flags),
        register_host(base, bytes, flags))
SIM_API(cuMemHostRegister_v2, (void *base, size_t bytes, unsigned flags),
        register_host(base, bytes, flags))
SIM_API(cuMemHostUnregister, (void *base), release(base, true, SIM_FROM_REGISTER))
SIM_API(cuMemGetInfo_v2, (size_t * free_bytes, size_t *total_bytes),
        get_info(free_bytes, total_bytes))
