// As in the real libraries, some of these functions call others through the dynamic loader's slots.
#include "tests/fakes/nccl/internal.h"

static size_t type_bytes(ncclDataType_t type) {
    static const size_t bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1, 16};
    return (size_t)type < sizeof bytes / sizeof *bytes ? bytes[type] : 0;
}

// A single rank's collective is a copy, which is queued at once even in a group.
static ncclResult_t add(const char *name, int lane, const void *from, void *to, size_t count,
                        ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct job job = {JOB_COLLECTIVE, comm,     .name = name,    .bytes = count * type_bytes(type),
                      .from = from,   .to = to, .stream = stream};
    ncclResult_t error = comm_check(comm);
    if (!error && (!type_bytes(type) || peer < 0 || peer >= comm->seat.ranks)) {
        error = ncclInvalidArgument;
    }
    job.lane = lane == COLLECTIVE_LANE ? lane : lane + peer;
    if (!error && lane == COLLECTIVE_LANE && (!count || comm->seat.ranks == 1)) {
        job.comm = NULL;
        if (count && from != to && !gpu_copy(comm->device, to, from, job.bytes, stream)) {
            error = ncclUnhandledCudaError;
        }
    }
    return group_add(job, error);
}

ncclResult_t pncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                            ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
    (void)op;
    return add("AllReduce", COLLECTIVE_LANE, from, to, count, type, 0, comm, stream);
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
    __attribute__((weak, alias("pncclAllReduce")));

ncclResult_t ncclAllReduceConfig(const void *from, void *to, size_t count, ncclDataType_t type,
                                 ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream,
                                 const ncclCollConfig_t *config) {
    return config ? ncclAllReduce(from, to, count, type, op, comm, stream)
                  : group_add((struct job){0}, ncclInvalidArgument);
}

ncclResult_t ncclReduceScatter(const void *from, void *to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
    (void)op;
    return add("ReduceScatter", COLLECTIVE_LANE, from, to, count, type, 0, comm, stream);
}

ncclResult_t ncclReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
    (void)op;
    return add("Reduce", COLLECTIVE_LANE, from, to, count, type, root, comm, stream);
}

ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
    return add("AllGather", COLLECTIVE_LANE, from, to, count, type, 0, comm, stream);
}

ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
    return add("Broadcast", COLLECTIVE_LANE, from, to, count, type, root, comm, stream);
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
    return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t ncclGather(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream) {
    return add("Gather", COLLECTIVE_LANE, from, to, count, type, root, comm, stream);
}

ncclResult_t ncclScatter(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream) {
    return add("Scatter", COLLECTIVE_LANE, from, to, count, type, root, comm, stream);
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    return add("SendRecv", FIRST_SEND_LANE, from, NULL, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
    return add("SendRecv", FIRST_RECEIVE_LANE, NULL, to, count, type, peer, comm, stream);
}

#ifdef FAKE_RCCL
ncclResult_t ncclAllToAllv(const void *from, const size_t *from_counts, const size_t *from_offsets,
                           void *to, const size_t *to_counts, const size_t *to_offsets,
                           ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    ncclGroupStart();
    for (int peer = 0; peer < comm->seat.ranks; peer++) {
        ncclSend((const char *)from + from_offsets[peer], from_counts[peer], type, peer, comm,
                 stream);
        ncclRecv((char *)to + to_offsets[peer], to_counts[peer], type, peer, comm, stream);
    }
    return ncclGroupEnd();
}

ncclResult_t ncclAllToAll(const void *from, void *to, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
    return add("AllToAll", COLLECTIVE_LANE, from, to, count, type, 0, comm, stream);
}
#else
ncclResult_t ncclAlltoAll(const void *from, void *to, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
    return add("AlltoAll", COLLECTIVE_LANE, from, to, count, type, 0, comm, stream);
}
#endif
