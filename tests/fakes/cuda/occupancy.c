// Occupancy queries for an H100, and the cache and carveout preferences that affect them.
#include "tests/fakes/cuda/internal.h"

enum {
    KIB = 1024,
    REGISTER_FILES = 4,
    FILE_REGISTERS = 16 * KIB,
    BARRIERS = 64,
    WHOLE_SHARED_BYTES = 228 * KIB,
};

static size_t round_up(size_t value, size_t step) {
    return (value + step - 1) / step * step;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t preferred_percent(const struct sim_function *function) {
    static const size_t of_config[] = {100, 100, 0, 50};
    const struct sim_context *context = function->object.context;
    int percent = function->attributes[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT];
    return percent >= 0 ? (size_t)percent
                        : of_config[function->cache_config || !context ? function->cache_config
                                                                       : context->cache_config];
}

static size_t by_shared_memory(const struct sim_function *function, size_t dynamic_bytes) {
    static const size_t sizes_kib[] = {8, 16, 32, 64, 100, 132, 164, 196};
    size_t taken = round_up(
        KIB + function->attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] + dynamic_bytes, 128);
    size_t preferred = WHOLE_SHARED_BYTES * preferred_percent(function) / 100;
    for (size_t i = 0; i < sizeof sizes_kib / sizeof *sizes_kib; i++) {
        if (sizes_kib[i] * KIB >= preferred && sizes_kib[i] * KIB >= taken) {
            return sizes_kib[i] * KIB / taken;
        }
    }
    return WHOLE_SHARED_BYTES / taken;
}

static CUresult get_occupancy(int *out, CUfunction handle, int threads, size_t dynamic_bytes) {
    const struct sim_function *function = sim_function_find(handle);
    if (!function) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    if (!out || threads <= 0) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    size_t warps = round_up(threads, 32) / 32;
    size_t warp_registers = 32 * round_up(function->attributes[CU_FUNC_ATTRIBUTE_NUM_REGS], 8);
    size_t blocks =
        least(SIM_BLOCKS_PER_MULTIPROCESSOR, SIM_THREADS_PER_MULTIPROCESSOR / 32 / warps);
    blocks = least(blocks, FILE_REGISTERS / warp_registers * REGISTER_FILES / warps);
    blocks = least(blocks, BARRIERS / function->barriers);
    bool is_possible = threads <= SIM_THREADS_PER_BLOCK && dynamic_bytes <= SIM_SHARED_OPT_IN_BYTES;
    *out = is_possible ? (int)least(blocks, by_shared_memory(function, dynamic_bytes)) : 0;
    return CUDA_SUCCESS;
}

static CUresult store(CUfunc_cache *to, CUfunc_cache config) {
    if (!to || config > CU_FUNC_CACHE_PREFER_EQUAL) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *to = config;
    return CUDA_SUCCESS;
}

static CUresult set_for_code(const void *handle, bool is_kernel, CUfunc_cache config) {
    struct sim_function *function = sim_function_find(handle);
    return function && function->is_kernel == is_kernel ? store(&function->cache_config, config)
                                                        : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult set_for_context(CUfunc_cache config) {
    struct sim_context *context;
    CUresult result = sim_context_current(&context);
    return result ? result : store(&context->cache_config, config);
}

static CUresult get_for_context(CUfunc_cache *config) {
    struct sim_context *context;
    CUresult result = sim_context_current(&context);
    return result ? result : store(config, context->cache_config);
}

SIM_API(cuOccupancyMaxActiveBlocksPerMultiprocessor,
        (int *blocks, CUfunction function, int threads, size_t shared_bytes),
        get_occupancy(blocks, function, threads, shared_bytes))
SIM_API(cuFuncSetCacheConfig, (CUfunction function, CUfunc_cache config),
        set_for_code(function, false, config))
SIM_API(cuKernelSetCacheConfig, (CUkernel kernel, CUfunc_cache config, CUdevice device),
        sim_device_check(device) ? CUDA_ERROR_INVALID_DEVICE : set_for_code(kernel, true, config))
SIM_API(cuCtxSetCacheConfig, (CUfunc_cache config), set_for_context(config))
SIM_API(cuCtxGetCacheConfig, (CUfunc_cache * config), get_for_context(config))
