// Graphs and their nodes. An executable graph is a deep copy that remembers what it was made from.
#ifndef GT_TESTS_FAKES_CUDA_GRAPH_H
#define GT_TESTS_FAKES_CUDA_GRAPH_H

#include "tests/fakes/cuda/internal.h"

struct sim_edge {
    size_t from; // an index in the same graph
    CUgraphEdgeData data;
};

struct sim_node {
    struct sim_object object;
    struct sim_graph *graph;
    size_t index;
    CUgraphNodeType type;
    struct sim_op op;
    struct sim_graph *child; // also a conditional node's body
    struct sim_edge *edges;  // what it depends on
    size_t edge_count;
    size_t dependents;
    bool disabled; // for a conditional node: its condition is false
    bool device_updatable;
    bool reached;          // while a capture ends
    struct sim_item *last; // while its graph is being launched
    struct sim_stream *lane;
};

struct sim_graph {
    struct sim_object object;
    uint64_t origin_id;      // of the graph that it is a copy of
    struct sim_node *parent; // that owns it
    struct sim_node **nodes; // in the order of their creation
    size_t count;
    size_t capacity;
};

struct sim_executable {
    struct sim_object object;
    struct sim_graph *graph;
    unsigned long long flags;
    struct sim_item *last; // of its latest launch
};

// graph.c. Those that return a pointer give NULL on failure.

struct sim_graph *sim_graph_new(void);
struct sim_graph *sim_graph_find(CUgraph handle);
struct sim_node *sim_node_find(CUgraphNode handle);
void sim_graph_free(struct sim_graph *graph);
struct sim_graph *sim_graph_copy(const struct sim_graph *graph);
struct sim_node *sim_graph_append(struct sim_graph *graph, CUgraphNodeType type,
                                  const struct sim_op *op);
bool sim_node_depend(struct sim_node *node, size_t from, CUgraphEdgeData data);
bool sim_graph_has(const struct sim_graph *graph, CUgraphNodeType type); // at any depth
bool sim_graph_can_be_cloned(const struct sim_graph *graph);

// The node of `copy` that was made from `node`, at any depth.
struct sim_node *sim_graph_twin(const struct sim_graph *copy, const struct sim_node *node);

// Each node after those that it depends on, in the order in which an update pairs them: back from
// the sinks, by the order of the edges. The caller frees it. A cycle is a failure.
struct sim_node **sim_graph_order(const struct sim_graph *graph);

// graph_node.c

CUresult sim_node_make_op(const CUgraphNodeParams *params, struct sim_op *op);
CUgraphNodeParams sim_kernel_params_v1(const CUDA_KERNEL_NODE_PARAMS_v1 *params);
CUgraphNodeParams sim_kernel_params(const CUDA_KERNEL_NODE_PARAMS_v2 *params);
CUgraphNodeParams sim_copy_params(const CUDA_MEMCPY3D *params);
CUgraphNodeParams sim_memset_params(const CUDA_MEMSET_NODE_PARAMS *params);
CUgraphNodeParams sim_host_params(const CUDA_HOST_NODE_PARAMS *params);

#define SIM_CHILD_PARAMS(child) \
    ((CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = (child)})
#define SIM_RECORD_PARAMS(handle) \
    ((CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = (handle)})
#define SIM_WAIT_PARAMS(handle) \
    ((CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = (handle)})

// graph_exec.c

struct sim_executable *sim_executable_find(CUgraphExec handle);

#endif
