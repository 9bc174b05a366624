// Tests of the simulated driver's graphs, and of which work overlaps.
#include "tests/unit/sim_rig.h"

static CUgraph new_graph(void) {
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

static CUgraphNode add_spin(CUgraph graph, const char *name, uint64_t ns, CUgraphNode *after,
                            size_t count) {
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS params = {
        function(name), 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&ns}};
    OK(cuGraphAddKernelNode(&node, graph, after, count, &params));
    return node;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static void run(CUgraphExec executable) {
    OK(cuGraphLaunch(executable, NULL));
    OK(cuCtxSynchronize());
}

static void launch_dependent(const char *name, CUstream stream, uint64_t ns) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &attribute, 1};
    OK(cuLaunchKernelEx(&config, function(name), (void *[]){&ns}, NULL));
}

TEST(branches_overlap_and_join) {
    CUgraph graph = new_graph();
    CUgraphNode root = add_spin(graph, "spin_root", 1000, NULL, 0);
    CUgraphNode sides[] = {add_spin(graph, "spin_left", 10000, &root, 1),
                           add_spin(graph, "spin_right", 50000, &root, 1)};
    add_spin(graph, "spin_join", 1000, sides, 2);
    run(instantiate(graph));
    assert_int_equal(logged("spin_left").start_ns, logged("spin_root").end_ns + 2000);
    assert_int_equal(logged("spin_right").start_ns, logged("spin_left").start_ns);
    assert_int_equal(logged("spin_join").start_ns, logged("spin_right").end_ns + 2000);
    OK(cuGraphDestroy(graph));
}

TEST(launches_of_one_executable_do_not_overlap) {
    CUgraph graph = new_graph();
    add_spin(graph, "spin", 20000000, NULL, 0);
    CUgraphExec executable = instantiate(graph);
    int64_t began_ns = now_ns();
    OK(cuGraphLaunch(executable, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuGraphLaunch(executable, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuCtxSynchronize());
    assert_true(now_ns() - began_ns > 40000000);
    OK(cuGraphDestroy(graph));
}

TEST(an_event_node_records_the_event_that_it_was_last_given) {
    CUgraph graph = new_graph();
    CUevent first = record(NULL);
    CUevent second = record(NULL);
    CUgraphNode nodes[3];
    float ms;
    OK(cuGraphAddEventRecordNode(&nodes[0], graph, NULL, 0, first));
    nodes[1] = add_spin(graph, "spin", 100000, &nodes[0], 1);
    OK(cuGraphAddEventRecordNode(&nodes[2], graph, &nodes[1], 1, first));
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphExecEventRecordNodeSetEvent(executable, nodes[2], second));
    run(executable);
    OK(cuEventElapsedTime(&ms, first, second));
    assert_in_range(ms * 1e6, 102990, 103010);
    OK(cuGraphDestroy(graph));
}

TEST(an_update_needs_the_same_shape_and_keeps_a_node_disabled) {
    CUgraph graphs[] = {new_graph(), new_graph()};
    CUgraphExecUpdateResultInfo info;
    CUgraphNode old = add_spin(graphs[0], "spin_old", 1, NULL, 0);
    CUgraphNode off = add_spin(graphs[0], "spin_off", 1, &old, 1);
    CUgraphExec executable = instantiate(graphs[0]);
    CUgraphNode new = add_spin(graphs[1], "spin_new", 1, NULL, 0);
    FAILS(cuGraphExecUpdate(executable, graphs[1], &info), GRAPH_EXEC_UPDATE_FAILURE);
    add_spin(graphs[1], "spin_off", 1, &new, 1);
    OK(cuGraphNodeSetEnabled(executable, off, 0));
    OK(cuGraphExecUpdate(executable, graphs[1], &info));
    run(executable);
    assert_int_equal(logged("spin_new").count, 1);
    assert_int_equal(logged("spin_o").count, 0);
    OK(cuGraphDestroy(graphs[0]));
    OK(cuGraphDestroy(graphs[1]));
}

TEST(a_graph_that_allocates_cannot_be_cloned) {
    CUstream stream = new_stream(0);
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemAllocAsync(&(CUdeviceptr){0}, 8, stream));
    OK(cuStreamEndCapture(stream, &graph));
    FAILS(cuGraphClone(&(CUgraph){NULL}, graph), NOT_SUPPORTED);
    OK(cuGraphDestroy(graph));
}

TEST(a_dependent_launch_overlaps_unless_an_event_is_between) {
    CUstream stream = new_stream(0);
    atomic_uint *gate = close_gate(stream);
    OK(launch_function(function("spin_first"), stream, 100000));
    launch_dependent("spin_short", stream, 1000);
    record(stream);
    launch_dependent("spin_parted", stream, 1000);
    open_gate(gate);
    OK(cuCtxSynchronize());
    assert_int_equal(logged("spin_short").start_ns, logged("spin_first").start_ns + 2000);
    assert_int_equal(logged("spin_short").end_ns, logged("spin_first").end_ns);
    assert_int_equal(logged("spin_parted").start_ns, logged("spin_short").end_ns + 3000);
}

TEST(a_wait_on_registered_memory_is_cyclic_and_costs_nothing_once_open) {
    static _Alignas(4096) atomic_uint words[1024] = {UINT32_MAX};
    CUstream stream = new_stream(0);
    CUdeviceptr address;
    OK(cuMemHostRegister(words, sizeof words, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cuMemHostGetDevicePointer(&address, words, 0));
    OK(cuStreamWaitValue32(stream, address, 1, CU_STREAM_WAIT_VALUE_GEQ));
    OK(launch_function(function("spin_first"), stream, 1000));
    usleep(2000);
    FAILS(cuStreamQuery(stream), NOT_READY);
    atomic_uint *gate = close_gate(stream);
    OK(launch_function(function("spin_second"), stream, 1000));
    OK(cuStreamWaitValue32(stream, address, 0, CU_STREAM_WAIT_VALUE_GEQ));
    OK(launch_function(function("spin_third"), stream, 1000));
    words[0] = 1;
    FAILS(cuStreamQuery(stream), NOT_READY);
    open_gate(gate);
    OK(cuCtxSynchronize());
    assert_int_equal(logged("spin_third").start_ns, logged("spin_second").end_ns + 4000);
}

int main(void) {
    if (!open_log()) {
        return 1;
    }
    const struct CMUnitTest tests[] = {
        CASE(branches_overlap_and_join),
        CASE(launches_of_one_executable_do_not_overlap),
        CASE(an_event_node_records_the_event_that_it_was_last_given),
        CASE(an_update_needs_the_same_shape_and_keeps_a_node_disabled),
        CASE(a_graph_that_allocates_cannot_be_cloned),
        CASE(a_dependent_launch_overlaps_unless_an_event_is_between),
        CASE(a_wait_on_registered_memory_is_cyclic_and_costs_nothing_once_open),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(log_path);
    return failures;
}
