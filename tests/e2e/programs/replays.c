/* replays SCENARIO: programs whose launches are hard for `gtrace metrics` to replay. */
#include <stdatomic.h>

#include "tests/e2e/programs/scenario.h"
#include "tests/fakes/cuda/sim.h"

static CUcontext context;
static _Atomic bool is_over;

static void *keep_busy(void *kernel) {
    CUdeviceptr memory;
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuMemAlloc(&memory, 64));
    do {
        launch(kernel, stream, 1);
        CHECK(cuMemsetD8Async(memory, 0, 64, stream));
        CHECK(cuStreamSynchronize(stream));
        usleep(200);
    } while (!is_over);
    return NULL;
}

static void *launch_chosen(void *kernel) {
    CHECK(cuCtxSetCurrent(context));
    launch(kernel, new_stream(CU_STREAM_NON_BLOCKING), 3);
    return NULL;
}

static void threads(void) {
    context = use_device(0);
    CUfunction chosen = load_kernel("chosen");
    spin(load_kernel("earlier_spin"), new_stream(CU_STREAM_NON_BLOCKING), 30000000);
    pthread_t busy = start_thread(keep_busy, load_kernel("bystander"));
    pthread_t rival = start_thread(launch_chosen, chosen);
    launch_chosen(chosen);
    join_thread(rival);
    is_over = true;
    join_thread(busy);
    CHECK(cuCtxSynchronize());
}

static _Atomic bool has_begun_to_synchronize;

void gt_sim_before_call(const char *name) {
    if (strcmp(name, "cuCtxSynchronize") == 0) {
        has_begun_to_synchronize = true;
    }
}

/* Writes the flag that a stream is waiting for, once cuCtxSynchronize has been called. Under
 * `gtrace metrics`, the first such call is the replay's wait for earlier work. The replay blocks
 * other threads' calls by then, so it blocks the very write that the earlier work needs. */
static void *release_later(void *flag) {
    CHECK(cuCtxSetCurrent(context));
    while (!has_begun_to_synchronize) {
        usleep(1000);
    }
    CHECK(cuStreamWriteValue32(new_stream(CU_STREAM_NON_BLOCKING), *(CUdeviceptr *)flag, 1, 0));
    return NULL;
}

static void held_stream(void) {
    void *host;
    CUdeviceptr flag;
    context = use_device(0);
    CUfunction chosen = load_kernel("chosen");
    CHECK(cuMemHostAlloc(&host, sizeof(int), CU_MEMHOSTALLOC_DEVICEMAP));
    *(int *)host = 0;
    CHECK(cuMemHostGetDevicePointer(&flag, host, 0));
    CHECK(
        cuStreamWaitValue32(new_stream(CU_STREAM_NON_BLOCKING), flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    pthread_t releaser = start_thread(release_later, &flag);
    launch_chosen(chosen);
    CHECK(cuCtxSynchronize());
    join_thread(releaser);
}

static void graph(void) {
    CUgraph captured;
    CUgraphExec executable;
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    CUfunction beside = load_kernel("beside_capture");
    CUfunction inside = load_kernel("in_graph");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(inside, stream, 1);
    launch(beside, other, 1);
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiate(&executable, captured, 0));
    CHECK(cuGraphLaunch(executable, stream));
    launch(load_kernel("afterwards"), stream, 1);
    CHECK(cuCtxSynchronize());
}

static void refused_launch(void) {
    use_device(0);
    CUfunction kernel = load_kernel("chosen");
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(kernel, 0, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuLaunchKernel(NULL, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    launch(kernel, NULL, 1);
    CHECK(cuCtxSynchronize());
}

static void profiler_range(void) {
    CUresult cuProfilerStart(void);
    CUresult cuProfilerStop(void);
    use_device(0);
    CUfunction outside = load_kernel("outside");
    CUfunction inside = load_kernel("inside");
    for (int i = 0; i < 2; i++) {
        launch(outside, NULL, 1);
        CHECK(cuProfilerStart());
        launch(inside, NULL, 1);
        CHECK(cuProfilerStop());
    }
    CHECK(cuCtxSynchronize());
}

static void reset(void) {
    run_kernel("before", 1);
    CHECK(cuDevicePrimaryCtxReset(0));
    run_kernel("after", 1);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(threads),        SCENARIO(graph), SCENARIO(refused_launch),
        SCENARIO(profiler_range), SCENARIO(reset), SCENARIO(held_stream),
    };
    return run_scenario(scenarios, COUNT(scenarios), argc > 1 ? argv[1] : NULL);
}
