#include "preload/cuda/graph_spins.h"

#include "preload/cuda/graph_driver.h"

static bool add_nodes(CUgraph graph, void *kernel, uint64_t duration_ns, void **events,
                      size_t count) {
    void *parameters[] = {&duration_ns};
    CUDA_KERNEL_NODE_PARAMS_v1 spin = {.func = kernel,
                                       .gridDimX = 1,
                                       .gridDimY = 1,
                                       .gridDimZ = 1,
                                       .blockDimX = 1,
                                       .blockDimY = 1,
                                       .blockDimZ = 1,
                                       .kernelParams = parameters};
    CUgraphNode mark;
    CUgraphNode work;
    bool ok = count && gt_cu_graph.add_event(&mark, graph, NULL, 0, events[0]) == CUDA_SUCCESS;
    for (size_t i = 1; ok && i < count; i++) {
        ok = gt_cu_graph.add_kernel(&work, graph, &mark, 1, &spin) == CUDA_SUCCESS &&
             gt_cu_graph.add_event(&mark, graph, &work, 1, events[i]) == CUDA_SUCCESS;
    }
    return ok;
}

bool gt_cu_graph_launch_spins(void *kernel, void *stream, uint64_t duration_ns, void **events,
                              size_t count) {
    CUgraph graph;
    CUgraphExec exec;
    bool launched = false;
    if (!gt_cu_graph.can_time || gt_cu_graph.create(&graph, 0) != CUDA_SUCCESS) {
        return false;
    }
    if (add_nodes(graph, kernel, duration_ns, events, count) &&
        gt_cu_graph.instantiate(&exec, graph, 0) == CUDA_SUCCESS) {
        launched = gt_cu_graph.launch(exec, stream) == CUDA_SUCCESS;
        gt_cu_graph.destroy_exec(exec); /* the driver defers this until the launch has finished */
    }
    gt_cu_graph.destroy(graph);
    return launched;
}
