/* Executable graphs. */
#include "preload/cuda/hook.h"

/* clang-format off */
/* A graph's first nodes run while the call is still queueing its last. */
GT_CU_HOOK_PTSZ(GraphLaunch, , 10000, GRAPH, "cudaGraphLaunch",
    (CUgraphExec graph, CUstream stream), (graph, stream),
    gt_hook_queue(c, stream, GT_WORK_STARTS_IN_CALL, 1),
    gt_hook_add_graph(c, graph, 0, GT_NODES_NOT_ASKED))
GT_CU_HOOK_PTSZ(GraphUpload, , 11010, WAIT, "cudaGraphUpload",
    (CUgraphExec graph, CUstream stream), (graph, stream),
    NOTHING, gt_hook_add_wait(c, stream, GT_WAIT_OTHER, (uintptr_t)graph))
GT_CU_HOOK(GraphInstantiate, , 10000, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, CUgraphNode *bad, char *log, size_t log_bytes),
    (out, graph, bad, log, log_bytes), NOTHING, MADE(GRAPH, *out))
GT_CU_HOOK(GraphInstantiate, _v2, 11000, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, CUgraphNode *bad, char *log, size_t log_bytes),
    (out, graph, bad, log, log_bytes), NOTHING, MADE(GRAPH, *out))
GT_CU_HOOK(GraphInstantiateWithFlags, , 11040, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, unsigned long long flags), (out, graph, flags),
    NOTHING, MADE(GRAPH, *out))
GT_CU_HOOK_PTSZ(GraphInstantiateWithParams, , 12000, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params), (out, graph, params),
    NOTHING,
    (MADE(GRAPH, *out), params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD
        ? gt_hook_add_wait(c, params->hUploadStream, GT_WAIT_OTHER, (uintptr_t)*out) : NOTHING))
GT_CU_HOOK(GraphExecUpdate, , 10020, OTHER, "cudaGraphExecUpdate",
    (CUgraphExec exec, CUgraph graph, CUgraphNode *bad, CUgraphExecUpdateResult *outcome),
    (exec, graph, bad, outcome), NOTHING, NOTHING)
GT_CU_HOOK(GraphExecUpdate, _v2, 12000, OTHER, "cudaGraphExecUpdate",
    (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
    (exec, graph, outcome), NOTHING, NOTHING)
GT_CU_HOOK(GraphExecDestroy, , 10000, LIFE, "cudaGraphExecDestroy", (CUgraphExec graph), (graph),
    NOTHING, ENDED(GRAPH, graph))
GT_CU_HOOK(GraphDestroy, , 10000, OTHER, "cudaGraphDestroy", (CUgraph graph), (graph),
    NOTHING, NOTHING)
/* clang-format on */
