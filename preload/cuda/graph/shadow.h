/* A shadow graph is gtrace's private, executable copy of a graph, with event nodes around each
 * kernel, copy and memset. Call these functions between gt_cu_ops.enter and gt_cu_ops.leave for the
 * graph's context. */
#ifndef GT_PRELOAD_CUDA_GRAPH_SHADOW_H
#define GT_PRELOAD_CUDA_GRAPH_SHADOW_H

#include "preload/cuda/graph/outline.h"
#include "preload/timing/events/mark_pool.h"

/* The shadow graph's copy of one of the program's nodes. */
struct gt_cu_shadow_node {
    CUgraphNode node;
    size_t start_mark, end_mark; /* indexes in `marks`; only for a kernel, copy or memset */
};

struct gt_cu_shadow {
    CUgraphExec exec;
    CUgraph graph;                   /* kept, because updates to `exec` name this graph's nodes */
    CUevent placeholder;             /* the event in every event node until the first launch */
    struct gt_cu_shadow_node *nodes; /* one for each node of the outline */
    CUgraphNode *marks;              /* the event nodes */
    size_t mark_count;
};

/* `outline` must have been read from `graph`. Returns NULL on failure. */
struct gt_cu_shadow *gt_cu_shadow_new(CUgraph graph, const struct gt_cu_outline *outline,
                                      uint64_t instantiate_flags);

/* Frees the shadow graph, or does nothing for NULL. Launches that are already queued still run. If
 * `context_lives` is false, it frees only gtrace's memory, because the driver crashes when given an
 * executable whose context has ended. */
void gt_cu_shadow_free(struct gt_cu_shadow *shadow, bool context_lives);

/* Updates the child graph of the node at `index` with the parameters of `graph`. `outline` must
 * have been read from `graph`. */
bool gt_cu_shadow_set_child(const struct gt_cu_shadow *shadow, size_t index, CUgraph graph,
                            const struct gt_cu_outline *outline);

/* Sets the events that the next launch will record. `marks` is a linked list of `mark_count`
 * marks. */
bool gt_cu_shadow_set_marks(const struct gt_cu_shadow *shadow, const struct gt_mark *marks);

#endif
