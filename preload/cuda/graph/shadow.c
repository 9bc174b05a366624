#include "preload/cuda/graph/shadow.h"

#include <stdlib.h>

#include "preload/cuda/event_ops.h"

struct wiring {
    struct gt_cu_shadow *shadow;
    const struct gt_cu_outline *outline;
    CUevent placeholder;
    CUgraphNode *sources; /* room for any node's */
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

/* Takes away the node's edges, and lists in `sources` what it must follow instead. */
static bool detach(const struct wiring *wiring, CUgraph graph, size_t index) {
    const struct gt_cu_shadow *shadow = wiring->shadow;
    const struct gt_cu_node *node = &wiring->outline->nodes[index];
    for (size_t i = 0; i < node->edge_count; i++) {
        const struct gt_cu_edge *edge = &wiring->outline->edges[node->first_edge + i];
        const struct gt_cu_shadow_node *source = &shadow->twins[edge->from];
        if (!remove_edge(graph, source->node, shadow->twins[index].node, edge->data)) {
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

/* Work that follows one piece of work, and nothing else, starts at that one's end mark. */
static bool mark_work(const struct wiring *wiring, CUgraph graph, size_t index) {
    struct gt_cu_shadow *shadow = wiring->shadow;
    const struct gt_cu_outline *outline = wiring->outline;
    const struct gt_cu_node *node = &outline->nodes[index];
    struct gt_cu_shadow_node *twin = &shadow->twins[index];
    const struct gt_cu_edge *only =
        node->edge_count == 1 ? &outline->edges[node->first_edge] : NULL;
    if (only && gt_cu_node_is_work(&outline->nodes[only->from])) {
        twin->start_mark = shadow->twins[only->from].end_mark;
    } else if (!add_mark(wiring, graph, wiring->sources, node->edge_count, &twin->start_mark)) {
        return false;
    }
    return attach(graph, twin->node, &shadow->marks[twin->start_mark], 1) &&
           add_mark(wiring, graph, &twin->node, 1, &twin->end_mark);
}

/* `graph` is the clone of the nodes from `first` up to `end`. */
static bool wire(const struct wiring *wiring, CUgraph graph, size_t first, size_t end) {
    bool whole = true;
    for (size_t i = first; whole && i < end; i = wiring->outline->nodes[i].end) {
        const struct gt_cu_node *node = &wiring->outline->nodes[i];
        CUgraphNode *twin = &wiring->shadow->twins[i].node;
        CUgraph child;
        whole =
            gt_cu_graph.find_in_clone(twin, node->handle, graph) == CUDA_SUCCESS &&
            detach(wiring, graph, i) &&
            (gt_cu_node_is_work(node) ? mark_work(wiring, graph, i)
                                      : attach(graph, *twin, wiring->sources, node->edge_count));
        if (whole && node->type == CU_GRAPH_NODE_TYPE_GRAPH) {
            whole = gt_cu_graph.child(*twin, &child) == CUDA_SUCCESS &&
                    wire(wiring, child, i + 1, node->end);
        }
    }
    return whole;
}

/* Without an executable. The placeholder stays the caller's. */
static struct gt_cu_shadow *copy_with_marks(CUgraph graph, const struct gt_cu_outline *outline,
                                            CUevent placeholder) {
    struct gt_cu_shadow *shadow = calloc(1, sizeof *shadow);
    struct wiring wiring = {shadow, outline, placeholder,
                            calloc(outline->edge_count + 1, sizeof(CUgraphNode))};
    CUgraph clone;
    bool whole = shadow && wiring.sources &&
                 (shadow->twins = calloc(outline->count + 1, sizeof *shadow->twins)) &&
                 (shadow->marks = calloc(2 * outline->count + 1, sizeof(CUgraphNode))) &&
                 gt_cu_graph.clone(&clone, graph) == CUDA_SUCCESS;
    if (whole) {
        shadow->graph = clone;
        whole = wire(&wiring, clone, 0, outline->count);
    }
    free(wiring.sources);
    if (!whole) {
        gt_cu_shadow_free(shadow, true);
        return NULL;
    }
    return shadow;
}

/* A launch also needs a mark at each of its ends. */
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
            gt_cu_graph.set_enabled(exec, shadow->twins[i].node, 0) != CUDA_SUCCESS) {
            return false;
        }
    }
    return true;
}

struct gt_cu_shadow *gt_cu_shadow_new(CUgraph graph, const struct gt_cu_outline *outline,
                                      uint64_t instantiate_flags) {
    CUevent placeholder =
        gt_cu_graph.can_time && !outline->unique ? gt_cu_ops.create_event() : NULL;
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
    free(shadow->twins);
    free(shadow->marks);
    free(shadow);
}

bool gt_cu_shadow_set_child(const struct gt_cu_shadow *shadow, size_t index, CUgraph graph,
                            const struct gt_cu_outline *outline) {
    struct gt_cu_shadow *child =
        outline->unique ? NULL : copy_with_marks(graph, outline, shadow->placeholder);
    bool done = child && gt_cu_graph.set_child(shadow->exec, shadow->twins[index].node,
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
