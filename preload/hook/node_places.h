/* Remembers where the program made each kernel, copy and memset node of its graphs: the stack and
 * the origin of the call that was captured, or that added the node. The driver reuses the handles
 * of graphs and nodes, so each graph has a table of its own, which is dropped both when the graph
 * ends and when a new graph gets its handle. No handle is ever passed to the driver. Thread-safe.
 */
#ifndef GT_PRELOAD_HOOK_NODE_PLACES_H
#define GT_PRELOAD_HOOK_NODE_PLACES_H

#include "formats/trace/record.h"

struct gt_node_place {
    uint64_t stack, origin, collectives;
    enum gt_node_kind kind;
    uint64_t capture_plus_1; /* the id of the capture that added the node; 0 if none did */
};

/* Notes that `graph` is new. `parent` is the graph whose end destroys it, or NULL. */
void gt_node_places_begin(const void *graph, const void *parent);

/* Forgets the graph and its child graphs. Call it before the driver destroys the graph. */
void gt_node_places_end(const void *graph);

/* Forgets the places of the graph's nodes, and keeps none for its later nodes. */
void gt_node_places_distrust(const void *graph);

/* Notes a node's place. Some captured calls add no node, and leave an earlier one as the stream's
 * last. So one capture cannot give a node a second place. */
void gt_node_places_set(const void *graph, const void *node, struct gt_node_place place);

/* Gives `to_node`, which is a clone, the place of its original, if that is known. */
void gt_node_places_copy(const void *to_graph, const void *to_node, const void *from_graph,
                         const void *from_node);

/* Takes the lock, and returns the graph's table, which may be NULL. */
const struct gt_node_places *gt_node_places_lock(const void *graph);
void gt_node_places_unlock(void);

/* Sets the `stack`, `origin` and `collectives` of `work`, which is what the node runs. They are 0
 * if the node is unknown, or was noted as another kind. Needs the lock. */
void gt_node_places_fill(const struct gt_node_places *places, const void *node,
                         struct gt_rec_node *work);

#endif
