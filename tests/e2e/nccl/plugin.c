/* Stands for PyTorch's library: Python loads it locally, and it is linked with NCCL. */
#include <dlfcn.h>

#include "tests/fakes/nccl/nccl.h"

__attribute__((visibility("default"))) int all_reduce(void *buffer, void *to);

int all_reduce(void *buffer, void *to) {
    __typeof__(&ncclAllGather) all_gather = dlsym(RTLD_DEFAULT, "ncclAllGather");
    ncclUniqueId id;
    ncclComm_t comm;
    return ncclGetUniqueId(&id) || ncclCommInitRank(&comm, 1, id, 0) ||
           ncclAllReduce(buffer, to, 11, ncclFloat32, ncclSum, comm, NULL) ||
           all_gather(buffer, to, 12, ncclFloat32, comm, NULL);
}
