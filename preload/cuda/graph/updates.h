/* Follows the changes that the program makes to an executable graph. All of these come after a call
 * that succeeded. */
#ifndef GT_PRELOAD_CUDA_GRAPH_UPDATES_H
#define GT_PRELOAD_CUDA_GRAPH_UPDATES_H

#include "preload/cuda/graph/execs.h"

void gt_cu_update_whole(struct gt_hook_call *c, CUgraphExec handle, CUgraph graph);
void gt_cu_update_child(struct gt_hook_call *c, CUgraphExec handle, CUgraphNode node,
                        CUgraph graph);
void gt_cu_update_enabled(struct gt_hook_call *c, CUgraphExec handle, CUgraphNode node,
                          bool enabled);

/* A change to one node, between its `begin` and `end`. */
struct gt_cu_change {
    struct gt_cu_exec *exec;
    struct gt_cu_kernel_lookup lookup;
    size_t index;
    /* Where the caller is to repeat the program's call. NULL if there is no shadow. */
    CUgraphExec shadow;
    CUgraphNode twin;
    int saved;
};

/* Returns false if there is nothing more to do. */
bool gt_cu_change_begin(struct gt_cu_change *change, struct gt_hook_call *c, CUgraphExec handle,
                        CUgraphNode node);

/* `work` is what the node now does. `repeated` says that the shadow took the change. */
void gt_cu_change_end(struct gt_cu_change *change, struct gt_rec_node work, bool repeated);

#endif
