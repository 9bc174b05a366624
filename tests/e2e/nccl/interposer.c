/* Another preloaded library with hooks for NCCL. One forwards to the next definition, and the other
 * to NCCL's profiling name. */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/fakes/nccl/nccl.h"

ncclResult_t ncclGroupEnd(void) {
    __typeof__(&ncclGroupEnd) next = dlsym(RTLD_NEXT, "ncclGroupEnd");
    puts("interposed ncclGroupEnd");
    return next();
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
    __typeof__(&ncclAllReduce) real = dlsym(RTLD_DEFAULT, "pncclAllReduce");
    puts("interposed ncclAllReduce");
    return real(from, to, count, type, op, comm, stream);
}
