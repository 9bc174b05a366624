/* A shadow is a private executable copy of a graph, with event nodes around its work. All of these
 * need the graph's context to be entered. */
#ifndef GT_PRELOAD_CUDA_GRAPH_SHADOW_H
#define GT_PRELOAD_CUDA_GRAPH_SHADOW_H

#include "preload/cuda/graph/outline.h"
#include "preload/timing/events/mark_pool.h"

struct gt_cu_shadow_node {
    CUgraphNode node;
    size_t start_mark, end_mark; /* for work */
};

struct gt_cu_shadow {
    CUgraphExec exec;
    CUgraph graph;                   /* kept, because its nodes name the executable's */
    CUevent placeholder;             /* what the event nodes hold until a launch */
    struct gt_cu_shadow_node *twins; /* one for each node of the outline */
    CUgraphNode *marks;
    size_t mark_count;
};

/* `outline` must have been read from `graph`. Returns NULL on failure. */
struct gt_cu_shadow *gt_cu_shadow_new(CUgraph graph, const struct gt_cu_outline *outline,
                                      uint64_t instantiate_flags);

/* Launches that are queued still run. Once the context has ended, the driver crashes on its
 * executables, so only our own memory is freed. Takes NULL. */
void gt_cu_shadow_free(struct gt_cu_shadow *shadow, bool context_lives);

/* Gives the child graph of the node at `index` the parameters of `graph`, which `outline` was read
 * from. */
bool gt_cu_shadow_set_child(const struct gt_cu_shadow *shadow, size_t index, CUgraph graph,
                            const struct gt_cu_outline *outline);

/* For the next launch. `marks` is a list of `mark_count`. */
bool gt_cu_shadow_set_marks(const struct gt_cu_shadow *shadow, const struct gt_mark *marks);

#endif
