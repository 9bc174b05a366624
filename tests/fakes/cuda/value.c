// Stream memory operations, and external semaphores, which are built from them. The simulator has
// no other API to share a semaphore with, so only a stream can signal one.
#include "tests/fakes/cuda/internal.h"

struct semaphore {
    struct sim_object object;
    bool binary;
    uint64_t value;
};

static struct sim_pool semaphores = {.slot_bytes = sizeof(struct semaphore)};

static CUresult submit(CUstream handle, enum sim_op_kind kind, CUdeviceptr address, uint64_t value,
                       unsigned bytes, unsigned flags) {
    struct sim_stream *stream;
    CUresult result = sim_stream_for_work(handle, &stream);
    if (result) {
        return result;
    }
    unsigned comparison = flags & ~CU_STREAM_WAIT_VALUE_FLUSH;
    if (address % bytes || !sim_memory_covers((void *)address, bytes) ||
        comparison > CU_STREAM_WAIT_VALUE_NOR) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_op op = {.kind = kind, .value = {(void *)address, value, bytes, comparison, false}};
    return sim_stream_submit(stream, &op);
}

static CUresult submit_member(CUstream stream, const CUstreamBatchMemOpParams *params) {
    const struct CUstreamMemOpWaitValueParams_st *wait = &params->waitValue;
    const struct CUstreamMemOpWriteValueParams_st *write = &params->writeValue;
    switch (params->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        return submit(stream, SIM_OP_WAIT_VALUE, wait->address, wait->value, 4, wait->flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        return submit(stream, SIM_OP_WAIT_VALUE, wait->address, wait->value64, 8, wait->flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return submit(stream, SIM_OP_WRITE_VALUE, write->address, write->value, 4, write->flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return submit(stream, SIM_OP_WRITE_VALUE, write->address, write->value64, 8, write->flags);
    case CU_STREAM_MEM_OP_BARRIER:
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
        return CUDA_SUCCESS; // All simulated writes are already ordered.
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult submit_batch(CUstream stream, unsigned count,
                             const CUstreamBatchMemOpParams *params, unsigned flags) {
    CUresult result = params && count < 256 && !flags ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count && !result; i++) {
        result = submit_member(stream, &params[i]);
    }
    return result;
}

static CUresult import(CUexternalSemaphore *out, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *desc) {
    struct sim_context *context;
    CUresult result = sim_context_current(&context);
    if (result || !out || !desc) {
        return result ? result : CUDA_ERROR_INVALID_VALUE;
    }
    struct semaphore *semaphore = sim_pool_new(&semaphores, NULL);
    if (!semaphore) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    semaphore->binary = desc->type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD;
    *out = (CUexternalSemaphore)semaphore;
    return CUDA_SUCCESS;
}

static CUresult destroy(CUexternalSemaphore handle) {
    struct semaphore *semaphore = sim_pool_find(&semaphores, handle);
    if (!semaphore) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    sim_pool_free(&semaphores, &semaphore->object);
    return CUDA_SUCCESS;
}

static CUresult use_semaphore(CUstream stream_handle, enum sim_op_kind kind,
                              CUexternalSemaphore handle, uint64_t value) {
    struct sim_stream *stream;
    CUresult result = sim_stream_for_work(stream_handle, &stream);
    struct semaphore *semaphore = sim_pool_find(&semaphores, handle);
    if (result || !semaphore) {
        return result ? result : CUDA_ERROR_INVALID_HANDLE;
    }
    struct sim_op op = {
        .kind = kind,
        .value = {&semaphore->value, semaphore->binary ? 1 : value, sizeof semaphore->value,
                  CU_STREAM_WAIT_VALUE_GEQ, true},
    };
    result = sim_stream_submit(stream, &op);
    if (!result && semaphore->binary && kind == SIM_OP_WAIT_VALUE) {
        op.kind = SIM_OP_WRITE_VALUE; // A wait resets the semaphore.
        op.value.value = 0;
        result = sim_stream_submit(stream, &op);
    }
    return result;
}

static CUresult signal_all(const CUexternalSemaphore *handles,
                           const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *params, unsigned count,
                           CUstream stream) {
    CUresult result = handles && params ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count && !result; i++) {
        result =
            use_semaphore(stream, SIM_OP_WRITE_VALUE, handles[i], params[i].params.fence.value);
    }
    return result;
}

static CUresult wait_for_all(const CUexternalSemaphore *handles,
                             const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *params, unsigned count,
                             CUstream stream) {
    CUresult result = handles && params ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count && !result; i++) {
        result = use_semaphore(stream, SIM_OP_WAIT_VALUE, handles[i], params[i].params.fence.value);
    }
    return result;
}

SIM_API_PTSZ(cuStreamWaitValue32,
             (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
             submit(stream, SIM_OP_WAIT_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamWaitValue64,
             (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
             submit(stream, SIM_OP_WAIT_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamWriteValue32,
             (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
             submit(stream, SIM_OP_WRITE_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamWriteValue64,
             (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
             submit(stream, SIM_OP_WRITE_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamBatchMemOp,
             (CUstream stream, unsigned count, CUstreamBatchMemOpParams *params, unsigned flags),
             submit_batch(stream, count, params, flags))
SIM_API_PTSZ(cuStreamWaitValue32_v2,
             (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
             submit(stream, SIM_OP_WAIT_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamWaitValue64_v2,
             (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
             submit(stream, SIM_OP_WAIT_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamWriteValue32_v2,
             (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
             submit(stream, SIM_OP_WRITE_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamWriteValue64_v2,
             (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
             submit(stream, SIM_OP_WRITE_VALUE, address, value, sizeof value, flags))
SIM_API_PTSZ(cuStreamBatchMemOp_v2,
             (CUstream stream, unsigned count, CUstreamBatchMemOpParams *params, unsigned flags),
             submit_batch(stream, count, params, flags))
SIM_API(cuImportExternalSemaphore,
        (CUexternalSemaphore * out, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *desc),
        import(out, desc))
SIM_API(cuDestroyExternalSemaphore, (CUexternalSemaphore semaphore), destroy(semaphore))
SIM_API_PTSZ(cuSignalExternalSemaphoresAsync,
             (const CUexternalSemaphore *handles,
              const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *params, unsigned count, CUstream stream),
             signal_all(handles, params, count, stream))
SIM_API_PTSZ(cuWaitExternalSemaphoresAsync,
             (const CUexternalSemaphore *handles, const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *params,
              unsigned count, CUstream stream),
             wait_for_all(handles, params, count, stream))
