// CUDA arrays, which are stored as packed rows.
#include "tests/fakes/cuda/internal.h"

static struct sim_pool arrays = {.slot_bytes = sizeof(struct sim_array)};

struct sim_array *sim_array_find(CUarray handle) {
    return sim_pool_find(&arrays, handle);
}

// Frees the handles of a context's arrays. Their bytes are freed with the context's other memory.
void sim_arrays_kill(const struct sim_context *context) {
    for (size_t i = 0; i < arrays.used; i++) {
        struct sim_array *array = sim_pool_at(&arrays, i);
        if (array->object.live && array->object.context == context) {
            sim_pool_free(&arrays, &array->object);
        }
    }
}

static size_t channel_bytes(CUarray_format format) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static bool is_valid(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    unsigned channels = shape->NumChannels;
    return channel_bytes(shape->Format) && (channels == 1 || channels == 2 || channels == 4) &&
           shape->Width >= 1 && shape->Width <= 131072 && shape->Height <= 65536 &&
           shape->Depth <= 16384;
}

static CUresult create_3d(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    struct sim_context *context;
    CUresult result = sim_context_current(&context);
    if (!result) {
        result = sim_capture_check_unsafe_call();
    }
    if (result) {
        return result;
    }
    if (!out || !shape || !is_valid(shape)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_array *array = sim_pool_new(&arrays, context);
    if (!array) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    array->descriptor = *shape;
    array->element_bytes = channel_bytes(shape->Format) * shape->NumChannels;
    array->row_bytes = shape->Width * array->element_bytes;
    array->rows = shape->Height ? shape->Height : 1;
    array->layers = shape->Depth ? shape->Depth : 1;
    struct sim_allocation record = {
        .bytes = array->row_bytes * array->rows * array->layers,
        .kind = SIM_ARRAY,
        .context = context,
        .device = context->device,
        .owner = array,
    };
    result = sim_memory_allocate(record, &array->base);
    if (result) {
        sim_pool_free(&arrays, &array->object);
    } else {
        *out = (CUarray)array;
    }
    return result;
}

static CUresult create(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *shape) {
    if (!shape) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    return create_3d(out, &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format,
                                                     shape->NumChannels, 0});
}

static CUresult destroy(CUarray handle) {
    struct sim_array *array = sim_array_find(handle);
    CUresult result = array ? sim_capture_check_unsafe_call() : CUDA_ERROR_INVALID_HANDLE;
    if (!result) {
        result = sim_timeline_await_context(array->object.context);
    }
    array = sim_array_find(handle);
    if (!result && array) {
        sim_memory_release_all(array);
        sim_pool_free(&arrays, &array->object);
    }
    return result;
}

static CUresult describe_3d(CUDA_ARRAY3D_DESCRIPTOR *out, CUarray handle) {
    const struct sim_array *array = sim_array_find(handle);
    if (!array || !out) {
        return array ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    }
    *out = array->descriptor;
    return CUDA_SUCCESS;
}

static CUresult describe(CUDA_ARRAY_DESCRIPTOR *out, CUarray handle) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUresult result = out ? describe_3d(&shape, handle) : CUDA_ERROR_INVALID_VALUE;
    if (!result) {
        *out = (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels};
    }
    return result;
}

SIM_API(cuArrayCreate_v2, (CUarray * out, const CUDA_ARRAY_DESCRIPTOR *shape), create(out, shape))
SIM_API(cuArray3DCreate_v2, (CUarray * out, const CUDA_ARRAY3D_DESCRIPTOR *shape),
        create_3d(out, shape))
SIM_API(cuArrayDestroy, (CUarray array), destroy(array))
SIM_API(cuArrayGetDescriptor_v2, (CUDA_ARRAY_DESCRIPTOR * out, CUarray array), describe(out, array))
SIM_API(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR * out, CUarray array),
        describe_3d(out, array))
