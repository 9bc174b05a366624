#include "preload/cuda/graph/shadow.h"

#include <stdlib.h>

#include "preload/cuda/event_ops.h"

/* The state needed while event nodes are inserted into a clone of a graph. */
struct wiring {
    struct gt_cu_shadow *shadow;
    const struct gt_cu_outline *outline;
    CUevent placeholder;
    CUgraphNode *sources; /* scratch space for one node's dependencies */
};

static bool add_mark(const struct wiring *wiring, CUgraph graph, const CUgraphNode *after,
                     size_t count, size_t *mark) {
    struct gt_cu_shadow *shadow = wiring->shadow;
    *mark = shadow->mark_count++;
    return gt_cu_graph.add_event(&shadow->marks[*mark], graph, count ? after : NULL, count,
                                 wiring->placeholder) == CUDA_SUCCESS;
}

static bool remove_edge(CUgraph graph, CUgraphNode from, CUgraphNode to, CUgraphEdgeData data) {
    return (gt_cu_graph.remove_edges_v2
                ? gt_cu_graph.remove_edges_v2(graph, &from, &to, &data, 1)
                : gt_cu_graph.remove_edges(graph, &from, &to, 1)) == CUDA_SUCCESS;
}

/* Removes the node's incoming edges, and lists in `wiring->sources` the nodes that it must follow
 * instead. A kernel, copy or memset is replaced in that list by its end mark. */
static bool detach(const struct wiring *wiring, CUgraph graph, size_t index) {
    const struct gt_cu_shadow *shadow = wiring->shadow;
    const struct gt_cu_node *node = &wiring->outline->nodes[index];
    for (size_t i = 0; i < node->edge_count; i++) {
        const struct gt_cu_edge *edge = &wiring->outline->edges[node->first_edge + i];
        const struct gt_cu_shadow_node *source = &shadow->nodes[edge->from];
        if (!remove_edge(graph, source->node, shadow->nodes[index].node, edge->data)) {
            return false;
        }
        wiring->sources[i] = gt_cu_node_is_work(&wiring->outline->nodes[edge->from])
                                 ? shadow->marks[source->end_mark]
                                 : source->node;
    }
    return true;
}

static bool attach(CUgraph graph, CUgraphNode node, const CUgraphNode *sources, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (gt_cu_graph.add_edges(graph, &sources[i], &node, 1) != CUDA_SUCCESS) {
            return false;
        }
    }
    return true;
}

/* Puts a start mark before a kernel, copy or memset, and an end mark after it. If its only
 * dependency is another such operation, that operation's end mark serves as the start mark. */
static bool mark_work(const struct wiring *wiring, CUgraph graph, size_t index) {
    struct gt_cu_shadow *shadow = wiring->shadow;
    const struct gt_cu_outline *outline = wiring->outline;
    const struct gt_cu_node *node = &outline->nodes[index];
    struct gt_cu_shadow_node *copy = &shadow->nodes[index];
    const struct gt_cu_edge *only =
        node->edge_count == 1 ? &outline->edges[node->first_edge] : NULL;
    if (only && gt_cu_node_is_work(&outline->nodes[only->from])) {
        copy->start_mark = shadow->nodes[only->from].end_mark;
    } else if (!add_mark(wiring, graph, wiring->sources, node->edge_count, &copy->start_mark)) {
        return false;
    }
    return attach(graph, copy->node, &shadow->marks[copy->start_mark], 1) &&
           add_mark(wiring, graph, &copy->node, 1, &copy->end_mark);
}

/* Inserts the event nodes into `graph`, which is the clone of the outline's nodes from index
 * `first` up to `end`, and into its child graphs. */
static bool wire(const struct wiring *wiring, CUgraph graph, size_t first, size_t end) {
    bool ok = true;
    for (size_t i = first; ok && i < end; i = wiring->outline->nodes[i].end) {
        const struct gt_cu_node *node = &wiring->outline->nodes[i];
        CUgraphNode *copy = &wiring->shadow->nodes[i].node;
        CUgraph child;
        ok = gt_cu_graph.find_in_clone(copy, node->handle, graph) == CUDA_SUCCESS &&
             detach(wiring, graph, i) &&
             (gt_cu_node_is_work(node) ? mark_work(wiring, graph, i)
                                       : attach(graph, *copy, wiring->sources, node->edge_count));
        if (ok && node->type == CU_GRAPH_NODE_TYPE_GRAPH) {
            ok = gt_cu_graph.child(*copy, &child) == CUDA_SUCCESS &&
                 wire(wiring, child, i + 1, node->end);
        }
    }
    return ok;
}

/* Clones the graph and inserts the event nodes, but does not instantiate it. The caller still owns
 * `placeholder`. */
static struct gt_cu_shadow *copy_with_marks(CUgraph graph, const struct gt_cu_outline *outline,
                                            CUevent placeholder) {
    struct gt_cu_shadow *shadow = calloc(1, sizeof *shadow);
    struct wiring wiring = {shadow, outline, placeholder,
                            calloc(outline->edge_count + 1, sizeof(CUgraphNode))};
    CUgraph clone;
    bool ok = shadow && wiring.sources &&
              (shadow->nodes = calloc(outline->count + 1, sizeof *shadow->nodes)) &&
              (shadow->marks = calloc(2 * outline->count + 1, sizeof(CUgraphNode))) &&
              gt_cu_graph.clone(&clone, graph) == CUDA_SUCCESS;
    if (ok) {
        shadow->graph = clone;
        ok = wire(&wiring, clone, 0, outline->count);
    }
    free(wiring.sources);
    if (!ok) {
        gt_cu_shadow_free(shadow, true);
        return NULL;
    }
    return shadow;
}

/* Returns whether the pool is large enough for this many event nodes, plus the start and end marks
 * of the launch itself. */
static bool fits_pool(size_t marks) {
    return marks + 2 <= GT_POOL_MARKS;
}

static bool instantiate(struct gt_cu_shadow *shadow, const struct gt_cu_outline *outline,
                        uint64_t flags) {
    CUgraphExec exec;
    if (!fits_pool(shadow->mark_count) ||
        gt_cu_graph.instantiate(&exec, shadow->graph, flags) != CUDA_SUCCESS) {
        return false;
    }
    shadow->exec = exec;
    for (size_t i = 0; i < outline->count; i++) {
        if (outline->nodes[i].disabled &&
            gt_cu_graph.set_enabled(exec, shadow->nodes[i].node, 0) != CUDA_SUCCESS) {
            return false;
        }
    }
    return true;
}

struct gt_cu_shadow *gt_cu_shadow_new(CUgraph graph, const struct gt_cu_outline *outline,
                                      uint64_t instantiate_flags) {
    CUevent placeholder =
        gt_cu_graph.can_time && !outline->cannot_shadow ? gt_cu_ops.create_event() : NULL;
    struct gt_cu_shadow *shadow = placeholder ? copy_with_marks(graph, outline, placeholder) : NULL;
    if (shadow) {
        shadow->placeholder = placeholder;
    } else if (placeholder) {
        gt_cu_ops.destroy_event(placeholder);
    }
    uint64_t flags = instantiate_flags & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    if (shadow && !instantiate(shadow, outline, flags)) {
        gt_cu_shadow_free(shadow, true);
        return NULL;
    }
    return shadow;
}

void gt_cu_shadow_free(struct gt_cu_shadow *shadow, bool context_lives) {
    if (!shadow) {
        return;
    }
    if (context_lives && shadow->exec) {
        gt_cu_graph.destroy_exec(shadow->exec);
    }
    if (context_lives && shadow->graph) {
        gt_cu_graph.destroy(shadow->graph);
    }
    if (context_lives && shadow->placeholder) {
        gt_cu_ops.destroy_event(shadow->placeholder);
    }
    free(shadow->nodes);
    free(shadow->marks);
    free(shadow);
}

bool gt_cu_shadow_set_child(const struct gt_cu_shadow *shadow, size_t index, CUgraph graph,
                            const struct gt_cu_outline *outline) {
    struct gt_cu_shadow *child =
        outline->cannot_shadow ? NULL : copy_with_marks(graph, outline, shadow->placeholder);
    bool done = child && gt_cu_graph.set_child(shadow->exec, shadow->nodes[index].node,
                                               child->graph) == CUDA_SUCCESS;
    gt_cu_shadow_free(child, true);
    return done;
}

bool gt_cu_shadow_set_marks(const struct gt_cu_shadow *shadow, const struct gt_mark *marks) {
    for (size_t i = 0; i < shadow->mark_count; i++, marks = marks->next) {
        if (gt_cu_graph.set_event(shadow->exec, shadow->marks[i], marks->event) != CUDA_SUCCESS) {
            return false;
        }
    }
    return true;
}
