// Green contexts. Each is an ordinary context with a second handle. Its share of the device does
// not change how long its work takes.
#include "tests/fakes/cuda/internal.h"

static struct sim_pool greens = {.slot_bytes = sizeof(struct sim_object)};

// The API has no call that frees a resource description, and the simulator never reads one, so all
// descriptions share this address.
static char description;

static CUresult get_resource(CUdevice device, CUdevResource *resource, CUdevResourceType type) {
    CUresult result = resource ? sim_device_check(device) : CUDA_ERROR_INVALID_VALUE;
    if (result) {
        return result;
    }
    if (type != CU_DEV_RESOURCE_TYPE_SM) {
        return CUDA_ERROR_INVALID_RESOURCE_TYPE;
    }
    *resource = (CUdevResource){.type = type, .sm = {SIM_MULTIPROCESSORS, 8, 8}};
    return CUDA_SUCCESS;
}

static CUresult describe(CUdevResourceDesc *out, const CUdevResource *resources, unsigned count) {
    if (!out || !resources || !count) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (resources->type != CU_DEV_RESOURCE_TYPE_SM) {
        return CUDA_ERROR_INVALID_RESOURCE_TYPE;
    }
    *out = (CUdevResourceDesc)&description;
    return CUDA_SUCCESS;
}

static CUresult create(CUgreenCtx *handle, CUdevResourceDesc resources, CUdevice device,
                       unsigned flags) {
    if (!handle || resources != (CUdevResourceDesc)&description ||
        flags != CU_GREEN_CTX_DEFAULT_STREAM) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_context *context;
    CUresult result = sim_device_check(device);
    if (!result) {
        result = sim_context_new(device, 0, &context);
    }
    if (result) {
        return result;
    }
    context->green = sim_pool_new(&greens, context);
    if (!context->green) {
        sim_context_destroy(context);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *handle = context->green;
    return CUDA_SUCCESS;
}

static CUresult destroy(CUgreenCtx handle) {
    struct sim_object *green = sim_pool_find(&greens, handle);
    if (!green) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    struct sim_context *context = green->context;
    sim_pool_free(&greens, green);
    sim_context_destroy(context);
    return CUDA_SUCCESS;
}

static CUresult to_context(CUcontext *out, CUgreenCtx handle) {
    const struct sim_object *green = sim_pool_find(&greens, handle);
    if (!green || !out) {
        return green ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
    }
    *out = (CUcontext)green->context;
    return CUDA_SUCCESS;
}

static CUresult create_stream(CUstream *out, CUgreenCtx handle, unsigned flags, int priority) {
    const struct sim_object *green = sim_pool_find(&greens, handle);
    if (!green) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    return flags == CU_STREAM_NON_BLOCKING ? sim_stream_create(green->context, out, flags, priority)
                                           : CUDA_ERROR_INVALID_VALUE;
}

SIM_API(cuDeviceGetDevResource, (CUdevice device, CUdevResource *resource, CUdevResourceType type),
        get_resource(device, resource, type))
SIM_API(cuDevResourceGenerateDesc,
        (CUdevResourceDesc * out, CUdevResource *resources, unsigned count),
        describe(out, resources, count))
SIM_API(cuGreenCtxCreate,
        (CUgreenCtx * out, CUdevResourceDesc resources, CUdevice device, unsigned flags),
        create(out, resources, device, flags))
SIM_API(cuGreenCtxDestroy, (CUgreenCtx green), destroy(green))
SIM_API(cuCtxFromGreenCtx, (CUcontext * out, CUgreenCtx green), to_context(out, green))
SIM_API(cuGreenCtxStreamCreate, (CUstream * out, CUgreenCtx green, unsigned flags, int priority),
        create_stream(out, green, flags, priority))
