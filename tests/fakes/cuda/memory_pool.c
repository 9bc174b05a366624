// Stream-ordered allocation. A memory pool caches nothing, and serves only as its allocations'
// owner.
#include "tests/fakes/cuda/internal.h"

struct memory_pool {
    struct sim_object object;
    CUdevice device;
    cuuint64_t release_threshold;
};

static struct sim_pool pools = {.slot_bytes = sizeof(struct memory_pool)};
static CUmemoryPool default_pools[SIM_MAX_DEVICES];
static CUmemoryPool chosen_pools[SIM_MAX_DEVICES];

static CUresult new_pool(CUmemoryPool *out, CUdevice device) {
    struct memory_pool *pool = sim_pool_new(&pools, NULL);
    if (!pool) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    pool->device = device;
    *out = (CUmemoryPool)pool;
    return CUDA_SUCCESS;
}

static CUresult get_pool(CUmemoryPool *out, CUdevice device, bool only_default) {
    CUresult result = out ? sim_device_check(device) : CUDA_ERROR_INVALID_VALUE;
    if (!result && !default_pools[device]) {
        result = new_pool(&default_pools[device], device);
    }
    if (!result) {
        *out = !only_default && chosen_pools[device] ? chosen_pools[device] : default_pools[device];
    }
    return result;
}

static CUresult choose_pool(CUdevice device, CUmemoryPool handle) {
    const struct memory_pool *pool = sim_pool_find(&pools, handle);
    if (!pool || pool->device != device) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    chosen_pools[device] = handle;
    return CUDA_SUCCESS;
}

static CUresult create(CUmemoryPool *out, const CUmemPoolProps *properties) {
    if (!out || !properties || properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
        sim_device_check(properties->location.id)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    return new_pool(out, properties->location.id);
}

static CUresult destroy(CUmemoryPool handle) {
    struct memory_pool *pool = sim_pool_find(&pools, handle);
    if (!pool || default_pools[pool->device] == handle) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (chosen_pools[pool->device] == handle) {
        chosen_pools[pool->device] = NULL;
    }
    sim_pool_free(&pools, &pool->object);
    return CUDA_SUCCESS;
}

static CUresult access_attribute(CUmemoryPool handle, CUmemPool_attribute attribute,
                                 cuuint64_t *value, bool set) {
    struct memory_pool *pool = sim_pool_find(&pools, handle);
    if (!pool || !value) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        pool->release_threshold = set ? *value : pool->release_threshold;
        if (!set) {
            *value = pool->release_threshold;
        }
        return CUDA_SUCCESS;
    }
    if (set || (attribute != CU_MEMPOOL_ATTR_USED_MEM_CURRENT &&
                attribute != CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    *value = sim_memory_owned_bytes(pool);
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *out, size_t bytes, CUmemoryPool handle,
                         CUstream stream_handle) {
    struct sim_stream *stream;
    CUresult result = sim_stream_for_work(stream_handle, &stream);
    if (!result && !handle) {
        result = get_pool(&handle, stream->object.context->device, false);
    }
    if (result) {
        return result;
    }
    struct memory_pool *pool = sim_pool_find(&pools, handle);
    if (!out || !pool) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_allocation record = {
        .bytes = bytes,
        .kind = SIM_DEVICE,
        .context = stream->object.context,
        .device = pool->device,
        .owner = pool,
    };
    char *base = NULL;
    result = bytes ? sim_memory_allocate(record, &base) : CUDA_SUCCESS;
    if (!result) {
        *out = (uintptr_t)base;
    }
    if (!result && stream->capture) {
        result = sim_capture_add(stream, &(struct sim_op){.kind = SIM_OP_GRAPH_MEMORY});
    }
    return result;
}

static CUresult release(CUdeviceptr address, CUstream stream_handle) {
    struct sim_stream *stream;
    CUresult result = sim_stream_for_work(stream_handle, &stream);
    if (result || !address) {
        return result;
    }
    struct sim_allocation *allocation = sim_memory_find((void *)address);
    if (!allocation || (uintptr_t)allocation->base != address || allocation->kind != SIM_DEVICE ||
        allocation->origin != SIM_FROM_ALLOC || allocation->freeing) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    allocation->freeing = true;
    // A graph uses the same address in every launch, so a captured free leaves the memory allocated
    // until the context is destroyed.
    struct sim_op op = {
        .kind = stream->capture ? SIM_OP_GRAPH_MEMORY : SIM_OP_FREE,
        .range = {.base = allocation->base, .id = allocation->id},
    };
    return sim_stream_submit(stream, &op);
}

SIM_API(cuDeviceGetDefaultMemPool, (CUmemoryPool * out, CUdevice device),
        get_pool(out, device, true))
SIM_API(cuDeviceGetMemPool, (CUmemoryPool * out, CUdevice device), get_pool(out, device, false))
SIM_API(cuDeviceSetMemPool, (CUdevice device, CUmemoryPool pool), choose_pool(device, pool))
SIM_API(cuMemPoolCreate, (CUmemoryPool * out, const CUmemPoolProps *properties),
        create(out, properties))
SIM_API(cuMemPoolDestroy, (CUmemoryPool pool), destroy(pool))
SIM_API(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
        access_attribute(pool, attribute, value, false))
SIM_API(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
        access_attribute(pool, attribute, value, true))
SIM_API(cuMemPoolTrimTo, (CUmemoryPool pool, size_t keep_bytes __attribute__((unused))),
        sim_pool_find(&pools, pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)
SIM_API_PTSZ(cuMemAllocAsync, (CUdeviceptr * out, size_t bytes, CUstream stream),
             allocate(out, bytes, NULL, stream))
SIM_API_PTSZ(cuMemAllocFromPoolAsync,
             (CUdeviceptr * out, size_t bytes, CUmemoryPool pool, CUstream stream),
             pool ? allocate(out, bytes, pool, stream) : CUDA_ERROR_INVALID_VALUE)
SIM_API_PTSZ(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), release(address, stream))
