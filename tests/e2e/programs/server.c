/* server [ARGUMENT]...: serves the requests on its standard input, and answers each with a line. It
 * makes no GPU call before the first, and ignores its arguments.
 *
 *   run KERNEL COUNT    launches the kernel, and waits for it
 *   queue KERNEL COUNT  launches it, and does not wait
 *   alloc NAME BYTES    allocates memory, and keeps it
 *   steps NAME COUNT    runs steps that have most kinds of work, and whose times vary
 *   flood KERNEL 0      answers, and then launches the kernel with a rising grid for ever
 *   hold FILE 0         keeps other threads from querying events until 0.2 s after FILE has gone
 *   profile NAME 1|0    starts or stops the profiler */
#include <cudaProfiler.h>

#include "tests/e2e/programs/scenario.h"
#include "tests/fakes/cuda/sim.h"

enum {
    COPY_BYTES = 300 << 10
};

static char hold_file[64];
static _Atomic bool holds;
static _Thread_local bool is_main_thread;

void gt_sim_before_call(const char *name) {
    if (holds && !is_main_thread && strcmp(name, "cuEventQuery") == 0) {
        while (access(hold_file, F_OK) == 0) {
            usleep(1000);
        }
        usleep(200000);
        holds = false;
    }
}

static CUgraphExec capture(CUstream stream) {
    CUgraph graph;
    CUgraphExec executable;
    CUfunction kernels[] = {load_kernel("spin_attention"), load_kernel("spin_mlp")};
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (uint64_t i = 0; i < 6; i++) {
        spin(kernels[i % 2], stream, 20000 + 7000 * i);
    }
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static void launch_dependent(CUfunction kernel, CUstream stream, uint64_t duration_ns) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, stream, &attribute, 1};
    CHECK(cuLaunchKernelEx(&config, kernel, (void *[]){&duration_ns}, NULL));
}

/* The host runs up to eight steps ahead of the GPU. */
static void run_steps(long count) {
    static char pageable[COPY_BYTES];
    CUstream first = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    CUfunction forward = load_kernel("spin_forward");
    CUfunction follower = load_kernel("spin_follower");
    CUfunction beside = load_kernel("spin_beside");
    CUgraphExec graph = capture(first);
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, COPY_BYTES));
    for (uint64_t step = 0; step < (uint64_t)count; step++) {
        spin(forward, first, 100000 + 50 * step + 9000 * (step % 7));
        launch_dependent(follower, first, 30000);
        launch_dependent(follower, first, 40000);
        CHECK(cuGraphLaunch(graph, first));
        spin(beside, side, 60000 + 100 * step);
        if (step % 8 == 7) {
            CHECK(cuMemcpyDtoHAsync(pageable, memory, COPY_BYTES, first));
            CHECK(cuCtxSynchronize());
            CHECK(cuMemFree(memory));
            CHECK(cuMemAlloc(&memory, COPY_BYTES + step));
        }
    }
    CHECK(cuCtxSynchronize());
}

static _Noreturn void flood(CUfunction kernel) {
    for (unsigned grid = 1;; grid++) {
        CHECK(cuLaunchKernel(kernel, grid, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
        if (grid % 64 == 0) {
            CHECK(cuCtxSynchronize());
        }
    }
}

int main(void) {
    char verb[16];
    char name[64];
    char number[16];
    is_main_thread = true;
    while (scanf("%15s %63s %15s", verb, name, number) == 3) {
        long count = strtol(number, NULL, 10);
        use_device(0);
        if (strcmp(verb, "run") == 0) {
            run_kernel(name, (int)count);
        } else if (strcmp(verb, "queue") == 0) {
            launch(load_kernel(name), NULL, (int)count);
        } else if (strcmp(verb, "alloc") == 0) {
            CHECK(cuMemAlloc(&(CUdeviceptr){0}, (size_t)count));
        } else if (strcmp(verb, "steps") == 0) {
            run_steps(count);
        } else if (strcmp(verb, "hold") == 0) {
            memcpy(hold_file, name, sizeof hold_file);
            holds = true;
        } else if (strcmp(verb, "profile") == 0) {
            CHECK(count ? cuProfilerStart() : cuProfilerStop());
        }
        printf("%d\n", (int)getpid());
        fflush(stdout);
        if (strcmp(verb, "flood") == 0) {
            flood(load_kernel(name));
        }
    }
    return 0;
}
