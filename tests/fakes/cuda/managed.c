// Prefetches and advice. Managed memory never moves, so a prefetch only takes time.
#include "tests/fakes/cuda/copy.h"

static CUmemLocation location_of(CUdevice device) {
    bool cpu = device == CU_DEVICE_CPU;
    return (CUmemLocation){cpu ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

static CUresult check_range(CUdeviceptr address, size_t bytes) {
    const struct sim_allocation *allocation = sim_memory_find((void *)address);
    bool valid = allocation && allocation->kind == SIM_MANAGED && bytes &&
                 sim_memory_covers((void *)address, bytes);
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check(CUdeviceptr address, size_t bytes, CUmemLocation location) {
    if (location.type == CU_MEM_LOCATION_TYPE_INVALID || check_range(address, bytes)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? sim_device_check(location.id)
                                                        : CUDA_SUCCESS;
}

static CUresult prefetch(CUdeviceptr address, size_t bytes, CUmemLocation location,
                         CUstream handle) {
    struct sim_stream *stream;
    CUresult result = sim_stream_for_work(handle, &stream);
    if (!result) {
        result = check(address, bytes, location);
    }
    struct sim_op op = {
        .kind = SIM_OP_PREFETCH,
        .name = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? "HtoD" : "DtoH",
        .duration_ns = sim_transfer_ns(bytes, SIM_PINNED_BYTES_PER_NS),
        .range.bytes = bytes,
    };
    return result ? result : sim_stream_submit(stream, &op);
}

static CUresult prefetch_batch(const CUdeviceptr *addresses, const size_t *sizes, size_t count,
                               const CUmemLocation *locations, const size_t *starts,
                               size_t location_count, CUstream stream) {
    if (!addresses || !sizes || !locations || !starts || !location_count ||
        location_count > count || starts[0] != 0 || !stream || stream == CU_STREAM_LEGACY) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && !result; i++) {
        result = check_range(addresses[i], sizes[i]);
    }
    for (size_t i = 0, current = 0; i < count && !result; i++) {
        current += current + 1 < location_count && starts[current + 1] <= i;
        result = prefetch(addresses[i], sizes[i], locations[current], stream);
    }
    return result;
}

static CUresult advise(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                       CUmemLocation location) {
    switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
        return check_range(address, bytes);
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        return check(address, bytes, location);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

SIM_API_PTSZ(cuMemPrefetchAsync,
             (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
             prefetch(address, bytes, location_of(device), stream))
SIM_API_PTSZ(cuMemPrefetchAsync_v2,
             (CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
              CUstream stream),
             flags ? CUDA_ERROR_INVALID_VALUE : prefetch(address, bytes, location, stream))
SIM_API_PTSZ(cuMemPrefetchBatchAsync,
             (CUdeviceptr * addresses, size_t *sizes, size_t count, CUmemLocation *locations,
              size_t *starts, size_t location_count, unsigned long long flags, CUstream stream),
             flags ? CUDA_ERROR_INVALID_VALUE
                   : prefetch_batch(addresses, sizes, count, locations, starts, location_count,
                                    stream))
SIM_API(cuMemAdvise, (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device),
        advise(address, bytes, advice, location_of(device)))
SIM_API(cuMemAdvise_v2,
        (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location),
        advise(address, bytes, advice, location))
