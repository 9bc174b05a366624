// The memset entry points, which validate a memset and decide how long it takes.
#include "tests/fakes/cuda/copy.h"

CUresult sim_memset_make_op(const CUDA_MEMSET_NODE_PARAMS_v2 *p, struct sim_op *op) {
    static const char *const names[] = {[1] = "D8", [2] = "D16", [4] = "D32"};
    if (p->elementSize >= SIM_COUNT(names) || !names[p->elementSize] || !p->width || !p->height) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *op = (struct sim_op){
        .kind = SIM_OP_MEMSET,
        .name = names[p->elementSize],
        .box = {.to = {.base = (char *)p->dst, .pitch = p->pitch},
                .height = p->height,
                .depth = 1,
                .pattern = p->value,
                .pattern_bytes = p->elementSize},
    };
    struct sim_box *box = &op->box;
    if (__builtin_mul_overflow(p->width, p->elementSize, &box->width) || p->dst % p->elementSize ||
        (p->height > 1 && (p->pitch < box->width || p->pitch % p->elementSize)) ||
        !sim_memory_covers(box->to.base, sim_box_span(box, &box->to))) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    box->to.kind = sim_memory_find(box->to.base)->kind;
    op->duration_ns = sim_transfer_ns(box->width * p->height, box->to.kind == SIM_PINNED
                                                                  ? SIM_PINNED_BYTES_PER_NS
                                                                  : SIM_DEVICE_BYTES_PER_NS);
    return CUDA_SUCCESS;
}

static CUresult fill(CUdeviceptr address, size_t pitch, uint32_t pattern, unsigned pattern_bytes,
                     size_t count, size_t height, CUstream handle, enum sim_call_style style) {
    struct sim_stream *stream;
    struct sim_op op;
    CUresult result = sim_stream_for_work(handle, &stream);
    if (result || !count || !height) {
        return result;
    }
    result = sim_memset_make_op(
        &(CUDA_MEMSET_NODE_PARAMS_v2){address, pitch, pattern, pattern_bytes, count, height, NULL},
        &op);
    if (result) {
        return result;
    }
    if (style == SIM_SYNC && stream->capture) {
        return sim_capture_fail(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    result = sim_stream_submit(stream, &op);
    // A synchronous memset blocks the caller only if its target is not device memory.
    bool waits = style == SIM_SYNC && op.box.to.kind != SIM_DEVICE;
    return !result && waits ? sim_stream_drain(stream) : result;
}

SIM_API_PTDS(cuMemsetD8_v2, (CUdeviceptr to, unsigned char value, size_t count),
             fill(to, 0, value, sizeof value, count, 1, stream, SIM_SYNC))
SIM_API_PTSZ(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t count, CUstream stream),
             fill(to, 0, value, sizeof value, count, 1, stream, SIM_ASYNC))
SIM_API_PTDS(cuMemsetD2D8_v2,
             (CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t height),
             fill(to, pitch, value, sizeof value, count, height, stream, SIM_SYNC))
SIM_API_PTSZ(cuMemsetD2D8Async,
             (CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t height,
              CUstream stream),
             fill(to, pitch, value, sizeof value, count, height, stream, SIM_ASYNC))
SIM_API_PTDS(cuMemsetD16_v2, (CUdeviceptr to, unsigned short value, size_t count),
             fill(to, 0, value, sizeof value, count, 1, stream, SIM_SYNC))
SIM_API_PTSZ(cuMemsetD16Async,
             (CUdeviceptr to, unsigned short value, size_t count, CUstream stream),
             fill(to, 0, value, sizeof value, count, 1, stream, SIM_ASYNC))
SIM_API_PTDS(cuMemsetD2D16_v2,
             (CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t height),
             fill(to, pitch, value, sizeof value, count, height, stream, SIM_SYNC))
SIM_API_PTSZ(cuMemsetD2D16Async,
             (CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t height,
              CUstream stream),
             fill(to, pitch, value, sizeof value, count, height, stream, SIM_ASYNC))
SIM_API_PTDS(cuMemsetD32_v2, (CUdeviceptr to, unsigned value, size_t count),
             fill(to, 0, value, sizeof value, count, 1, stream, SIM_SYNC))
SIM_API_PTSZ(cuMemsetD32Async, (CUdeviceptr to, unsigned value, size_t count, CUstream stream),
             fill(to, 0, value, sizeof value, count, 1, stream, SIM_ASYNC))
SIM_API_PTDS(cuMemsetD2D32_v2,
             (CUdeviceptr to, size_t pitch, unsigned value, size_t count, size_t height),
             fill(to, pitch, value, sizeof value, count, height, stream, SIM_SYNC))
SIM_API_PTSZ(cuMemsetD2D32Async,
             (CUdeviceptr to, size_t pitch, unsigned value, size_t count, size_t height,
              CUstream stream),
             fill(to, pitch, value, sizeof value, count, height, stream, SIM_ASYNC))
