// Graphs. A launch replays the nodes on one stream in the order of their capture, which respects
// every dependency; branches do not overlap.
#include "tests/sim/internal.h"

#include <stdlib.h>

static struct sim_pool graphs = {.slot_bytes = sizeof(struct sim_graph)};
static struct sim_pool executables = {.slot_bytes = sizeof(struct sim_graph)};

struct sim_graph *sim_graph_new(void) {
    return sim_pool_new(&graphs, NULL);
}

static CUresult destroy(struct sim_pool *pool, struct sim_graph *graph) {
    if (!graph) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    free(graph->nodes);
    sim_pool_free(pool, &graph->object);
    return CUDA_SUCCESS;
}

void sim_graph_free(struct sim_graph *graph) {
    destroy(&graphs, graph);
}

void sim_graphs_kill(const struct sim_context *context) {
    for (size_t i = 0; i < executables.used; i++) {
        struct sim_graph *executable = sim_pool_at(&executables, i);
        if (executable->object.live && executable->object.context == context) {
            destroy(&executables, executable);
        }
    }
}

bool sim_graph_append(struct sim_graph *graph, const struct sim_node *node) {
    if (graph->count == graph->capacity) {
        size_t capacity = graph->capacity * 2 + 8;
        struct sim_node *nodes = realloc(graph->nodes, capacity * sizeof *nodes);
        if (!nodes) {
            return false;
        }
        graph->nodes = nodes;
        graph->capacity = capacity;
    }
    graph->nodes[graph->count++] = *node;
    return true;
}

static CUresult create(CUgraph *handle, unsigned flags) {
    if (!handle || flags) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *handle = (CUgraph)sim_graph_new();
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult instantiate(CUgraphExec *handle, CUgraph graph_handle, unsigned long long flags) {
    const unsigned long long known_flags = 0xf;
    struct sim_context *context;
    CUresult result = sim_context_current(&context);
    if (result) {
        return result;
    }
    const struct sim_graph *graph = sim_pool_find(&graphs, graph_handle);
    if (!handle || !graph || (flags & ~known_flags)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    struct sim_graph *executable = sim_pool_new(&executables, context);
    if (!executable) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < graph->count; i++) {
        const struct sim_node *node = &graph->nodes[i];
        if (node->op.kind != SIM_OP_NOTHING && !sim_graph_append(executable, node)) {
            destroy(&executables, executable);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
    }
    *handle = (CUgraphExec)executable;
    return CUDA_SUCCESS;
}

static CUresult instantiate_with_log(CUgraphExec *handle, CUgraph graph, CUgraphNode *error_node,
                                     char *log, size_t log_bytes) {
    if (error_node) {
        *error_node = NULL;
    }
    if (log && log_bytes) {
        log[0] = '\0';
    }
    return instantiate(handle, graph, 0);
}

static CUresult instantiate_with_params(CUgraphExec *handle, CUgraph graph,
                                        CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    if (!params) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    CUresult result = instantiate(handle, graph, params->flags);
    params->hErrNode_out = NULL;
    params->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

static CUresult launch(CUgraphExec handle, CUstream stream_handle, bool upload_only) {
    struct sim_stream *stream;
    CUresult result = sim_stream_for_work(stream_handle, &stream);
    if (result) {
        return result;
    }
    const struct sim_graph *executable = sim_pool_find(&executables, handle);
    if (!executable) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (stream->capture) {
        return sim_capture_fail(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    if (upload_only) {
        return CUDA_SUCCESS;
    }
    for (size_t i = 0; i < executable->count && !result; i++) {
        const struct sim_op *op = &executable->nodes[i].op;
        bool uses_event = op->kind == SIM_OP_EVENT || op->kind == SIM_OP_WAIT;
        result = uses_event ? sim_event_replay(stream, op) : sim_stream_submit(stream, op);
    }
    return !result && sim_config()->launch_blocking ? sim_stream_drain(stream) : result;
}

SIM_API(cuGraphCreate, (CUgraph * graph, unsigned flags), create(graph, flags))
SIM_API(cuGraphDestroy, (CUgraph graph), destroy(&graphs, sim_pool_find(&graphs, graph)))
SIM_API(cuGraphExecDestroy, (CUgraphExec executable),
        destroy(&executables, sim_pool_find(&executables, executable)))
SIM_API(cuGraphInstantiate,
        (CUgraphExec * out, CUgraph graph, CUgraphNode *error_node, char *log, size_t log_bytes),
        instantiate_with_log(out, graph, error_node, log, log_bytes))
SIM_API(cuGraphInstantiate_v2,
        (CUgraphExec * out, CUgraph graph, CUgraphNode *error_node, char *log, size_t log_bytes),
        instantiate_with_log(out, graph, error_node, log, log_bytes))
SIM_API(cuGraphInstantiateWithFlags, (CUgraphExec * out, CUgraph graph, unsigned long long flags),
        instantiate(out, graph, flags))
SIM_API(cuGraphInstantiateWithParams,
        (CUgraphExec * out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params),
        instantiate_with_params(out, graph, params))
SIM_API(cuGraphInstantiateWithParams_ptsz,
        (CUgraphExec * out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params),
        instantiate_with_params(out, graph, params))
SIM_API_PTSZ(cuGraphUpload, (CUgraphExec executable, CUstream stream),
             launch(executable, stream, true))
SIM_API_PTSZ(cuGraphLaunch, (CUgraphExec executable, CUstream stream),
             launch(executable, stream, false))
