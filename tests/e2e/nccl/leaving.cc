// Leaves a call of NCCL without returning, by an exception and by longjmp, and then makes another.
#include <csetjmp>

#include "tests/e2e/programs/scenario.h"

extern "C" {
#include "tests/fakes/cuda/sim.h"
#include "tests/fakes/nccl/nccl.h"
}

static thread_local void (*leave)();
static std::jmp_buf target;

void gt_sim_before_call(const char *name) {
    void (*chosen)() = leave;
    if (chosen && strcmp(name, "cuCtxPushCurrent_v2") == 0) {
        leave = nullptr;
        chosen();
    }
}

int main() {
    static ncclComm_t comm;
    static char *buffer;
    ncclUniqueId id;
    use_device(0);
    CHECK(cuMemAlloc(reinterpret_cast<CUdeviceptr *>(&buffer), 128));
    CHECK(ncclGetUniqueId(&id));
    CHECK(ncclCommInitRank(&comm, 1, id, 0));
    try {
        leave = [] { throw 1; };
        ncclAllReduce(buffer, buffer + 64, 1, ncclFloat32, ncclSum, comm, nullptr);
    } catch (int) {
        puts("caught");
    }
    if (setjmp(target)) {
        puts("jumped");
    } else {
        leave = [] { std::longjmp(target, 1); };
        ncclAllReduce(buffer, buffer + 64, 2, ncclFloat32, ncclSum, comm, nullptr);
    }
    CHECK(ncclAllReduce(buffer, buffer + 64, 3, ncclFloat32, ncclSum, comm, nullptr));
    CHECK(cuCtxSynchronize());
}
