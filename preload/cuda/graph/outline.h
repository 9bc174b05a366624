/* What is in a graph, read from the driver in one pass. It stays valid after the graph is gone. */
#ifndef GT_PRELOAD_CUDA_GRAPH_OUTLINE_H
#define GT_PRELOAD_CUDA_GRAPH_OUTLINE_H

#include "preload/cuda/graph/work.h"
#include "preload/cuda/graph_driver.h"

struct gt_cu_edge {
    size_t from; /* an earlier node of the same graph */
    CUgraphEdgeData data;
};

struct gt_cu_node {
    CUgraphNode handle;
    CUgraphNodeType type;
    bool disabled;
    size_t first_edge, edge_count;
    size_t end;              /* the next node that is not inside it */
    struct gt_rec_node work; /* without id, plan and marks; all zeros if it is none or unknown */
};

/* Each node follows those that it depends on, and a child graph's nodes follow the node that holds
 * them. The order is the one in which the driver pairs nodes in an update: back from the sinks, by
 * the order of the edges. All zeros is an empty outline. */
struct gt_cu_outline {
    struct gt_cu_node *nodes;
    struct gt_cu_edge *edges;
    size_t count, edge_count;
    uint64_t plan_flags;
    bool unique;        /* a copy with events in it is impossible, or might behave differently */
    bool waits;         /* a node waits for something outside the graph */
    bool allocates;     /* or frees */
    bool several_sinks; /* the driver does not tell in which order it pairs them */
};

/* On failure the outline is empty. */
bool gt_cu_outline_read(struct gt_cu_outline *outline, CUgraph graph,
                        struct gt_cu_kernel_lookup lookup);
void gt_cu_outline_free(struct gt_cu_outline *outline);

/* Whether `part` has the types and edges of the nodes of `whole` from `first` up to `end`. */
bool gt_cu_outline_matches(const struct gt_cu_outline *whole, size_t first, size_t end,
                           const struct gt_cu_outline *part);

static inline bool gt_cu_node_is_work(const struct gt_cu_node *node) {
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL || node->type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           node->type == CU_GRAPH_NODE_TYPE_MEMSET;
}

#endif
