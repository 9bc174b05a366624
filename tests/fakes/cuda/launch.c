// Kernel launches. No GPU code runs: a kernel's name decides how long it takes and what effect it
// has.
#include "tests/fakes/cuda/internal.h"
#include "tests/fakes/cuda/sim.h"

#include <string.h>

struct arguments {
    void **params;
    const char *buffer; // The arguments, if they were passed packed in one buffer.
    size_t buffer_bytes;
};

static bool unpack_extra(void **extra, struct arguments *arguments) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            arguments->buffer = extra[1];
        } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1]) {
            arguments->buffer_bytes = *(size_t *)extra[1];
        } else {
            return false;
        }
    }
    return !(arguments->params && arguments->buffer);
}

// Reads a kernel argument. In every simulated kernel that has parameters, all but the last are 8
// bytes long, which gives their offsets in a packed buffer.
static bool read_argument(const struct arguments *arguments, size_t index, void *out,
                          size_t bytes) {
    const void *source = arguments->params ? arguments->params[index] : NULL;
    if (arguments->buffer && index * 8 + bytes <= arguments->buffer_bytes) {
        source = arguments->buffer + index * 8;
    }
    if (source) {
        memcpy(out, source, bytes);
    }
    return source != NULL;
}

static bool make_stamp(enum sim_stamp_kind kind, const struct arguments *arguments,
                       struct sim_op *op) {
    struct sim_stamp *stamp = &op->kernel.stamp;
    op->duration_ns = 0;
    stamp->kind = kind;
    return read_argument(arguments, 0, &stamp->address, sizeof stamp->address) &&
           (kind == SIM_STAMP_GRAPH
                ? read_argument(arguments, 1, &stamp->tag, sizeof stamp->tag)
                : read_argument(arguments, 1, &stamp->holds, sizeof stamp->holds));
}

static bool make_op(const char *name, const struct arguments *arguments, struct sim_op *op) {
    *op = (struct sim_op){
        .kind = SIM_OP_KERNEL,
        .name = name,
        .duration_ns = sim_config()->kernel_ns,
        .kernel.faults = strstr(name, "fault") != NULL,
        .kernel.fills_gpu = strstr(name, "full") != NULL,
        .kernel.has_waves = strstr(name, "waves") != NULL,
    };
    if (strcmp(name, "gtrace_stamp") == 0) {
        return make_stamp(SIM_STAMP_STREAM, arguments, op);
    }
    if (strcmp(name, "gtrace_graph_stamp") == 0) {
        return make_stamp(SIM_STAMP_GRAPH, arguments, op);
    }
    if (strstr(name, "gt_sim_meeting")) {
        op->duration_ns = SIM_NEVER;
        return read_argument(arguments, 0, (void *)&op->kernel.meeting, sizeof(void *));
    }
    if (strstr(name, "forever")) {
        op->duration_ns = SIM_NEVER;
    } else if (strstr(name, "spin")) {
        uint64_t ns;
        if (!read_argument(arguments, 0, &ns, sizeof ns)) {
            return false;
        }
        op->duration_ns = ns > SIM_NEVER ? SIM_NEVER : (int64_t)ns;
    } else if (strcmp(name, "vector_add") == 0) {
        struct sim_vector_add *add = &op->kernel.add;
        return read_argument(arguments, 0, &add->a, sizeof add->a) &&
               read_argument(arguments, 1, &add->b, sizeof add->b) &&
               read_argument(arguments, 2, &add->c, sizeof add->c) &&
               read_argument(arguments, 3, &add->n, sizeof add->n);
    }
    return true;
}

static unsigned blocks_per_multiprocessor(uint64_t threads) {
    uint64_t blocks = SIM_THREADS_PER_MULTIPROCESSOR / threads;
    return blocks < SIM_BLOCKS_PER_MULTIPROCESSOR ? blocks : SIM_BLOCKS_PER_MULTIPROCESSOR;
}

static bool within(unsigned value, unsigned most) {
    return value >= 1 && value <= most;
}

static CUresult check_sizes(const CUlaunchConfig *config, const struct sim_function *function,
                            bool cooperative) {
    if (!within(config->gridDimX, INT32_MAX) || !within(config->gridDimY, 65535) ||
        !within(config->gridDimZ, 65535) || !within(config->blockDimX, 1024) ||
        !within(config->blockDimY, 1024) || !within(config->blockDimZ, 64)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    uint64_t threads = (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
    uint64_t blocks = (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
    int64_t shared_limit = function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    if (threads > SIM_THREADS_PER_BLOCK || config->sharedMemBytes > shared_limit) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (cooperative &&
        blocks > (uint64_t)SIM_MULTIPROCESSORS * blocks_per_multiprocessor(threads)) {
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    }
    return CUDA_SUCCESS;
}

// Returns whether the function may be launched in the context. Green contexts share their device's
// modules.
static bool runs_in(const struct sim_function *function, const struct sim_context *context) {
    const struct sim_context *home = function->object.context;
    return !home || home == context ||
           ((home->green || context->green) && home->device == context->device);
}

static CUresult load(CUfunction handle) {
    struct sim_function *function = sim_function_find(handle);
    if (!function || function->loaded) {
        return CUDA_SUCCESS;
    }
    function->loaded = true;
    return sim_config()->load_ns ? sim_pause(sim_config()->load_ns) : CUDA_SUCCESS;
}

static CUresult make_checked_op(CUfunction handle, const CUlaunchConfig *config, void **params,
                                void **extra, bool cooperative, struct sim_op *op) {
    const struct sim_function *function = sim_function_find(handle);
    CUresult result =
        function ? check_sizes(config, function, cooperative) : CUDA_ERROR_INVALID_HANDLE;
    if (result) {
        return result;
    }
    struct arguments arguments = {.params = params};
    if (!unpack_extra(extra, &arguments) || !make_op(function->name, &arguments, op)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    op->kernel.shape = (struct sim_shape){handle,
                                          {config->gridDimX, config->gridDimY, config->gridDimZ},
                                          {config->blockDimX, config->blockDimY, config->blockDimZ},
                                          config->sharedMemBytes};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        op->kernel.dependent |=
            attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            attribute->value.programmaticStreamSerializationAllowed;
    }
    return op->kernel.dependent && sim_config()->arch < SIM_DEPENDENT_LAUNCH_ARCH
               ? CUDA_ERROR_NOT_SUPPORTED
               : CUDA_SUCCESS;
}

CUresult sim_kernel_make_op(const CUDA_KERNEL_NODE_PARAMS_v3 *p, struct sim_op *op) {
    CUlaunchConfig config = {p->gridDimX,  p->gridDimY,  p->gridDimZ,       p->blockDimX,
                             p->blockDimY, p->blockDimZ, p->sharedMemBytes, .hStream = NULL};
    return make_checked_op(p->func ? p->func : (CUfunction)p->kern, &config, p->kernelParams,
                           p->extra, false, op);
}

static CUresult launch(CUfunction handle, const CUlaunchConfig *config, void **params, void **extra,
                       bool cooperative) {
    struct sim_stream *stream;
    struct sim_op op;
    CUresult result = load(handle);
    if (!result) {
        result = sim_stream_for_work(config->hStream, &stream);
    }
    if (result) {
        return result;
    }
    const struct sim_function *function = sim_function_find(handle);
    if (!function || !runs_in(function, stream->object.context)) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    result = make_checked_op(handle, config, params, extra, cooperative, &op);
    if (result) {
        return result;
    }
    result = sim_stream_submit(stream, &op);
    if (!result && !stream->capture && sim_config()->launch_blocking) {
        return sim_stream_drain(stream);
    }
    return result;
}

static CUresult launch_ex(const CUlaunchConfig *config, CUfunction function, void **params,
                          void **extra, CUstream default_stream) {
    if (!config || (config->numAttrs && !config->attrs)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    bool cooperative = false;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        cooperative |=
            attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative;
    }
    CUlaunchConfig resolved = *config;
    resolved.hStream = config->hStream ? config->hStream : default_stream;
    return launch(function, &resolved, params, extra, cooperative);
}

static CUresult launch_future(const struct gt_sim_future_launch *request, CUstream default_stream) {
    if (!request) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    const unsigned *grid = request->grid;
    const unsigned *block = request->block;
    CUlaunchConfig config = {
        grid[0],         grid[1], grid[2], block[0], block[1], block[2], request->shared_bytes,
        request->stream, NULL,    0};
    return launch_ex(&config, request->function, request->params, NULL, default_stream);
}

static CUresult is_loaded(CUfunctionLoadingState *state, CUfunction handle) {
    const struct sim_function *function = sim_function_find(handle);
    if (!function || !state) {
        return function ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    }
    *state =
        function->loaded ? CU_FUNCTION_LOADING_STATE_LOADED : CU_FUNCTION_LOADING_STATE_UNLOADED;
    return CUDA_SUCCESS;
}

SIM_API_PTSZ(cuLaunchKernel,
             (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
              unsigned bz, unsigned shared_bytes, CUstream stream, void **params, void **extra),
             launch(function,
                    &(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared_bytes, stream, NULL, 0},
                    params, extra, false))
SIM_API_PTSZ(cuLaunchCooperativeKernel,
             (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
              unsigned bz, unsigned shared_bytes, CUstream stream, void **params),
             launch(function,
                    &(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared_bytes, stream, NULL, 0},
                    params, NULL, true))
SIM_API(cuLaunchKernelEx,
        (const CUlaunchConfig *config, CUfunction function, void **params, void **extra),
        launch_ex(config, function, params, extra, CU_STREAM_LEGACY))
SIM_API(cuLaunchKernelEx_ptsz,
        (const CUlaunchConfig *config, CUfunction function, void **params, void **extra),
        launch_ex(config, function, params, extra, CU_STREAM_PER_THREAD))
SIM_API(sim_future_launch, (const struct gt_sim_future_launch *request),
        launch_future(request, CU_STREAM_LEGACY))
SIM_API(sim_future_launch_ptsz, (const struct gt_sim_future_launch *request),
        launch_future(request, CU_STREAM_PER_THREAD))
SIM_API(cuFuncLoad, (CUfunction function),
        sim_function_find(function) ? load(function) : CUDA_ERROR_INVALID_HANDLE)
SIM_API(cuFuncIsLoaded, (CUfunctionLoadingState * state, CUfunction function),
        is_loaded(state, function))
