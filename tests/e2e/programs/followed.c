/* The job that test_follow.py and follow.py follow. It carries out the orders on its input, each a
 * word and one or two numbers, and prints a line after each. It exits at the end of its input. */
#include <inttypes.h>
#include <time.h>

#include "tests/e2e/programs/scenario.h"

enum {
    BYTES = 4096,
    LAYERS = 16,
    KERNEL_NS = 10 * 1000,
};

/* Unlike spin, this gives each launch a line of its own. */
#define SPIN(kernel, on, ns) \
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, on, (void *[]){&(uint64_t){ns}}, NULL))

static CUcontext context;
static CUstream stream;
static CUfunction embed, attend, project, other, once, forever;
static CUdeviceptr memory;
static void *pinned;
static uint64_t embed_ns = KERNEL_NS;

static void layers(CUstream on) {
    for (int i = 0; i < LAYERS; i++) {
        SPIN(attend, on, (uint64_t)2 * KERNEL_NS);
        SPIN(project, on, KERNEL_NS);
        SPIN(other, on, KERNEL_NS);
    }
}

static CUgraphExec new_graph(CUstream on) {
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(on, CU_STREAM_CAPTURE_MODE_GLOBAL));
    layers(on);
    CHECK(cuStreamEndCapture(on, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return executable;
}

/* Each step has 50 kernels, two copies and a memset, and begins `period_us` after the last. */
static void run_steps(uint64_t count, uint64_t period_us, CUgraphExec graph) {
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (uint64_t i = 0; i < count; i++) {
        CHECK(cuMemcpyHtoDAsync(memory, pinned, BYTES, stream));
        CHECK(cuMemsetD8Async(memory, 0, BYTES, stream));
        SPIN(embed, stream, embed_ns);
        if (graph) {
            CHECK(cuGraphLaunch(graph, stream));
        } else {
            layers(stream);
        }
        SPIN(project, stream, KERNEL_NS);
        CHECK(cuMemcpyDtoHAsync(pinned, memory, BYTES / 2, stream));
        CHECK(cuStreamSynchronize(stream));
        uint64_t ns = (uint64_t)due.tv_nsec + period_us * 1000;
        due = (struct timespec){due.tv_sec + (time_t)(ns / 1000000000), (long)(ns % 1000000000)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
}

/* A request that has a thread, a stream and a graph of its own. */
static void *serve(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    CUstream own = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraphExec graph = new_graph(own);
    CHECK(cuGraphLaunch(graph, own));
    SPIN(embed, own, KERNEL_NS);
    CHECK(cuStreamSynchronize(own));
    CHECK(cuGraphExecDestroy(graph));
    CHECK(cuStreamDestroy(own));
    return unused;
}

static void obey(const char *order, uint64_t count, uint64_t period_us) {
    static CUgraphExec graph;
    static CUdeviceptr more;
    if (strcmp(order, "steps") == 0) {
        run_steps(count, period_us, NULL);
    } else if (strcmp(order, "graphs") == 0) {
        run_steps(count, period_us, graph = graph ? graph : new_graph(stream));
    } else if (strcmp(order, "slow_step") == 0) {
        embed_ns = count * 1000;
        run_steps(1, 0, NULL);
        embed_ns = KERNEL_NS;
    } else if (strcmp(order, "ahead") == 0) {
        while (count--) {
            SPIN(embed, stream, period_us * 1000);
            layers(stream);
        }
        CHECK(cuStreamSynchronize(stream));
    } else if (strcmp(order, "requests") == 0) {
        while (count--) {
            join_thread(start_thread(serve, NULL));
        }
    } else if (strcmp(order, "names") == 0) {
        for (char name[32]; count--;) {
            snprintf(name, sizeof name, "kernel_%" PRIu64, count);
            launch(load_kernel(name), stream, 1);
        }
    } else if (strcmp(order, "unwaited") == 0) {
        launch(once, stream, (int)count);
    } else if (strcmp(order, "forever") == 0) {
        launch(forever, new_stream(CU_STREAM_NON_BLOCKING), 1);
    } else if (strcmp(order, "allocate") == 0) {
        CHECK(cuMemAlloc(&more, count));
    } else if (strcmp(order, "free") == 0) {
        CHECK(cuMemFree(more));
    } else if (strcmp(order, "other_steps") == 0) {
        for (; count--; usleep(period_us)) {
            launch(once, stream, 1);
            SPIN(other, stream, KERNEL_NS);
            CHECK(cuStreamSynchronize(stream));
        }
    } else if (strcmp(order, "fail") == 0) {
        REQUIRE(cuMemFree(1) != CUDA_SUCCESS);
    } else {
        REQUIRE(strcmp(order, "exec") == 0);
        execlp("true", "true", NULL);
    }
}

int main(void) {
    char line[64];
    context = use_device(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    embed = load_kernel("spin_embed");
    attend = load_kernel("spin_attend");
    project = load_kernel("spin_project");
    other = load_kernel("spin_other");
    once = load_kernel("unwaited");
    forever = load_kernel("forever");
    CHECK(cuMemAlloc(&memory, BYTES));
    CHECK(cuMemAllocHost(&pinned, BYTES));
    while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        char *numbers = line + strcspn(line, " \n");
        *numbers = '\0';
        uint64_t count = strtoull(numbers + 1, &numbers, 10);
        obey(line, count, strtoull(numbers, NULL, 10));
    }
    return 0;
}
