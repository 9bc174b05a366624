/* Graphs whose nodes are made on known lines, for test_graph_sites.py, which finds a line by the
 * comment at its end. */
#include "tests/e2e/programs/scenario.h"
#include "tests/fakes/cuda/sim.h"

#include <cudaProfiler.h>

#define US UINT64_C(1000)
#define SPIN(on, us) \
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, on, (void *[]){&(uint64_t){(us)*US}}, NULL))
#define BEGIN() CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED))
#define NOINLINE __attribute__((noinline))

static CUcontext context;
static CUstream stream;
static CUfunction kernel;
static CUdeviceptr memory;

static CUgraph end(void) {
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return exec;
}

NOINLINE static void run(CUgraphExec exec, int times) {
    for (int i = 0; i < times; i++) {
        CHECK(cuGraphLaunch(exec, stream)); // launch
        CHECK(cuStreamSynchronize(stream));
    }
}

static CUDA_KERNEL_NODE_PARAMS *spinning(unsigned blocks) {
    static uint64_t duration_ns = 10 * US;
    static void *arguments[] = {&duration_ns};
    static CUDA_KERNEL_NODE_PARAMS params;
    params = (CUDA_KERNEL_NODE_PARAMS){kernel, blocks, 1, 1, 32, 1, 1, .kernelParams = arguments};
    return &params;
}

NOINLINE static CUgraph capture_pair(void) {
    BEGIN();
    SPIN(stream, 100); // short
    SPIN(stream, 300); // long
    return end();
}

static void pair(void) {
    run(instantiate(capture_pair()), 50);
}

static void transfers(void) {
    BEGIN();
    CHECK(cuMemsetD8Async(memory, 0, 100, stream));              // fill
    CHECK(cuMemcpyDtoDAsync(memory, memory + 512, 200, stream)); // copy
    CHECK(cuMemcpyDtoDAsync(memory, memory + 512, 0, stream));
    SPIN(stream, 10); // after_transfers
    run(instantiate(end()), 3);
}

NOINLINE static void helper(void) {
    SPIN(stream, 10); // helper
}

NOINLINE static void first_caller(void) {
    helper();
    REQUIRE(stream);
}

NOINLINE static void second_caller(void) {
    helper();
    REQUIRE(kernel);
}

/* The two callers have frames of the same size, so their stacks differ only in outer addresses. */
static void callers(void) {
    BEGIN();
    for (int i = 0; i < 4; i++) {
        first_caller();
        second_caller();
        second_caller();
    }
    run(instantiate(end()), 1);
}

static void *capture_branch(void *side) {
    CHECK(cuCtxSetCurrent(context));
    SPIN(side, 10); // branch
    return NULL;
}

static void forked(void) {
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    BEGIN();
    SPIN(stream, 10); // root
    CHECK(cuEventRecord(event, stream));
    CHECK(cuStreamWaitEvent(side, event, 0));
    SPIN(stream, 10); // trunk
    join_thread(start_thread(capture_branch, side));
    CHECK(cuEventRecord(event, side));
    CHECK(cuStreamWaitEvent(stream, event, 0));
    run(instantiate(end()), 2);
    SPIN(side, 10); // after_fork
    CHECK(cuStreamSynchronize(side));
}

static _Thread_local bool races;
static _Thread_local void (*nested_calls)(void);

/* Calls `body` from inside the driver, where gtrace only forwards calls. */
static void call_unseen(void (*body)(void)) {
    CUevent event;
    nested_calls = body;
    CHECK(cuEventCreate(&event, 0));
}

void gt_sim_before_call(const char *name) {
    if (nested_calls && strcmp(name, "cuEventCreate") == 0) {
        void (*body)(void) = nested_calls;
        nested_calls = NULL;
        body();
    }
    if (races && strstr(name, "GetCaptureInfo")) {
        races = false;
        join_thread(start_thread(capture_branch, stream));
    }
}

/* Another thread queues on the stream between a captured call and gtrace's query. */
static void raced(void) {
    BEGIN();
    races = true;
    SPIN(stream, 10);
    run(instantiate(end()), 1);
}

static void built(void) {
    CUgraph graph;
    CUgraphNode nodes[4];
    CUgraphExec exec;
    const CUDA_MEMSET_NODE_PARAMS fill = {memory, 0, 0, 1, 100, 1};
    const CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = memory,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = memory + 512,
                                .WidthInBytes = 200,
                                .Height = 1,
                                .Depth = 1};
    CUgraphNodeParams any = {.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = {memory, 0, 0, 1, 50, 1}};
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&nodes[0], graph, NULL, 0, spinning(1)));         // added_kernel
    CHECK(cuGraphAddMemsetNode(&nodes[1], graph, nodes, 1, &fill, context));     // added_fill
    CHECK(cuGraphAddMemcpyNode(&nodes[2], graph, nodes + 1, 1, &copy, context)); // added_copy
    CHECK(cuGraphAddNode(&nodes[3], graph, nodes + 2, NULL, 1, &any));           // added_any
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    run(exec, 1);
    CHECK(cuGraphExecKernelNodeSetParams(exec, nodes[0], spinning(2)));
    run(exec, 1);
}

NOINLINE static CUgraph capture_other_pair(void) {
    BEGIN();
    SPIN(stream, 200); // other_short
    SPIN(stream, 400); // other_long
    return end();
}

static void nested(void) {
    CUgraph child = capture_pair();
    CUgraph parent, clone;
    CUgraphNode nodes[2];
    CHECK(cuGraphCreate(&parent, 0));
    CHECK(cuGraphAddChildGraphNode(&nodes[0], parent, NULL, 0, child));
    CHECK(cuGraphAddChildGraphNode(&nodes[1], parent, nodes, 1, child));
    CHECK(cuGraphDestroy(child));
    CUgraphNodeParams other = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {capture_other_pair()}};
    CHECK(cuGraphNodeSetParams(nodes[1], &other));
    CHECK(cuGraphClone(&clone, parent));
    CHECK(cuGraphDestroy(parent));
    run(instantiate(clone), 3);
}

static void update(CUgraphExec exec, CUgraph graph) {
    CHECK(cuGraphExecUpdate(exec, graph, &(CUgraphExecUpdateResultInfo){0}));
    CHECK(cuGraphDestroy(graph));
}

static void recaptured(void) {
    CUgraphExec exec = instantiate(capture_pair());
    for (int i = 0; i < 60; i++) {
        update(exec, i % 3 ? capture_pair() : capture_other_pair());
        run(exec, 1);
    }
}

static CUgraph unseen_graph;

static void add_two_nodes(void) {
    CUgraphNode nodes[2];
    CHECK(cuGraphAddKernelNode(&nodes[0], unseen_graph, NULL, 0, spinning(1)));
    CHECK(cuGraphAddKernelNode(&nodes[1], unseen_graph, nodes, 1, spinning(1)));
}

/* The driver destroys the graph of a failed capture, and gives its handles to the next graph. */
static void after_failure(void) {
    CUgraph graph;
    run(instantiate(capture_pair()), 1);
    BEGIN();
    SPIN(stream, 10);
    SPIN(stream, 20);
    REQUIRE(cuStreamSynchronize(stream) != CUDA_SUCCESS);
    GIVES(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphCreate(&unseen_graph, 0));
    call_unseen(add_two_nodes);
    run(instantiate(unseen_graph), 5);
    SPIN(stream, 10); // after_failure
    CHECK(cuStreamSynchronize(stream));
}

static void end_and_forget(void) {
    end();
}

static void ended_unseen(void) {
    BEGIN();
    SPIN(stream, 10);
    call_unseen(end_and_forget);
    SPIN(stream, 10); // after_unseen_end
    CHECK(cuStreamSynchronize(stream));
}

static void before_window(void) {
    CUgraphExec exec = instantiate(capture_pair());
    CHECK(cuProfilerStart());
    run(exec, 2);
}

static void with_pauses(void) {
    CUgraphExec exec = instantiate(capture_pair());
    for (int i = 0; i < 20; i++) {
        run(exec, 1);
        usleep(20000);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(pair),         SCENARIO(transfers),     SCENARIO(callers),
        SCENARIO(forked),       SCENARIO(raced),         SCENARIO(built),
        SCENARIO(nested),       SCENARIO(recaptured),    SCENARIO(after_failure),
        SCENARIO(ended_unseen), SCENARIO(before_window), SCENARIO(with_pauses),
    };
    context = use_device(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    kernel = load_kernel("spin");
    CHECK(cuMemAlloc(&memory, 1024));
    return run_scenario(scenarios, COUNT(scenarios), argc > 1 ? argv[1] : NULL);
}
