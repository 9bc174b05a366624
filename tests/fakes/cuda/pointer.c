// Queries of pointer attributes.
#include "tests/fakes/cuda/internal.h"

// Queries about unknown memory are answered from this record of zeros.
static const struct sim_allocation unknown;

static CUmemorytype memory_type(const struct sim_allocation *allocation) {
    if (allocation == &unknown) {
        return 0;
    }
    return allocation->kind == SIM_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static CUresult answer(void *out, CUpointer_attribute attribute,
                       const struct sim_allocation *allocation, CUdeviceptr address) {
    bool known = allocation != &unknown;
    bool on_host = allocation->kind == SIM_PINNED || allocation->kind == SIM_MANAGED;
    if (!out) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)out = (CUcontext)allocation->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)out = memory_type(allocation);
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)out = known ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)out = on_host ? (void *)address : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)out = allocation->id;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)out = allocation->kind == SIM_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)out = allocation->device;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)out = (uintptr_t)allocation->base;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)out = allocation->bytes;
        break;
    case CU_POINTER_ATTRIBUTE_MAPPED:
        *(unsigned *)out = known;
        break;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        *(unsigned *)out = 0;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        *(CUmemoryPool *)out = allocation->origin == SIM_FROM_ALLOC ? allocation->owner : NULL;
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static CUresult get_attribute(void *out, CUpointer_attribute attribute, CUdeviceptr address) {
    const struct sim_allocation *allocation = sim_memory_find((void *)address);
    if (!allocation ||
        (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && allocation->kind == SIM_DEVICE)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    return answer(out, attribute, allocation, address);
}

static CUresult get_attributes(unsigned count, const CUpointer_attribute *attributes, void **out,
                               CUdeviceptr address) {
    const struct sim_allocation *allocation = sim_memory_find((void *)address);
    CUresult result = count && attributes && out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count && !result; i++) {
        result = answer(out[i], attributes[i], allocation ? allocation : &unknown, address);
    }
    return result;
}

static CUresult get_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    const struct sim_allocation *allocation = sim_memory_find((void *)address);
    if (!allocation) {
        return CUDA_ERROR_NOT_FOUND;
    }
    if (base) {
        *base = (uintptr_t)allocation->base;
    }
    if (bytes) {
        *bytes = allocation->bytes;
    }
    return CUDA_SUCCESS;
}

static CUresult get_device_pointer(CUdeviceptr *out, const void *host, unsigned flags) {
    const struct sim_allocation *allocation = sim_memory_find(host);
    if (!out || flags || !allocation || allocation->kind != SIM_PINNED) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *out = (uintptr_t)host;
    return CUDA_SUCCESS;
}

static CUresult get_host_flags(unsigned *flags, const void *host) {
    const struct sim_allocation *allocation = sim_memory_find(host);
    if (!flags || !allocation || allocation->kind != SIM_PINNED) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *flags = allocation->flags;
    return CUDA_SUCCESS;
}

SIM_API(cuPointerGetAttribute, (void *out, CUpointer_attribute attribute, CUdeviceptr address),
        get_attribute(out, attribute, address))
SIM_API(cuPointerGetAttributes,
        (unsigned count, CUpointer_attribute *attributes, void **out, CUdeviceptr address),
        get_attributes(count, attributes, out, address))
SIM_API(cuMemGetAddressRange_v2, (CUdeviceptr * base, size_t *bytes, CUdeviceptr address),
        get_range(base, bytes, address))
SIM_API(cuMemHostGetDevicePointer_v2, (CUdeviceptr * out, void *host, unsigned flags),
        get_device_pointer(out, host, flags))
SIM_API(cuMemHostGetFlags, (unsigned *flags, void *host), get_host_flags(flags, host))
