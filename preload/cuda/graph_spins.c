#include "preload/cuda/graph_spins.h"

#include "preload/cuda/graph_driver.h"

static bool add_chain(CUgraph graph, void *kernel, uint64_t duration_ns, void **events,
                      size_t count) {
    void *parameters[] = {&duration_ns};
    CUDA_KERNEL_NODE_PARAMS_v1 spin = {kernel, 1, 1, 1, 1, 1, 1, 0, parameters, NULL};
    CUgraphNode mark;
    CUgraphNode work;
    bool whole = count && gt_cu_graph.add_event(&mark, graph, NULL, 0, events[0]) == CUDA_SUCCESS;
    for (size_t i = 1; whole && i < count; i++) {
        whole = gt_cu_graph.add_kernel(&work, graph, &mark, 1, &spin) == CUDA_SUCCESS &&
                gt_cu_graph.add_event(&mark, graph, &work, 1, events[i]) == CUDA_SUCCESS;
    }
    return whole;
}

bool gt_cu_graph_launch_spins(void *kernel, void *stream, uint64_t duration_ns, void **events,
                              size_t count) {
    CUgraph graph;
    CUgraphExec exec;
    bool launched = false;
    if (!gt_cu_graph.can_time || gt_cu_graph.create(&graph, 0) != CUDA_SUCCESS) {
        return false;
    }
    if (add_chain(graph, kernel, duration_ns, events, count) &&
        gt_cu_graph.instantiate(&exec, graph, 0) == CUDA_SUCCESS) {
        launched = gt_cu_graph.launch(exec, stream) == CUDA_SUCCESS;
        gt_cu_graph.destroy_exec(exec); /* the driver frees it once it has run */
    }
    gt_cu_graph.destroy(graph);
    return launched;
}
