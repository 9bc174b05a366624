/* The program's executable graphs, from instantiation through updates to their end.
 *
 * The program's own executable gets every update, so it can always be launched. Its shadow gets the
 * same ones or is dropped, and a dropped shadow never comes back. */
#ifndef GT_PRELOAD_CUDA_GRAPH_EXECS_H
#define GT_PRELOAD_CUDA_GRAPH_EXECS_H

#include "formats/util/idmap.h"
#include "preload/cuda/graph/plans.h"
#include "preload/hook/call.h"

struct gt_cu_exec {
    struct gt_lock lock;
    struct gt_context *context; /* may be NULL */
    uint64_t context_id, instantiate_flags;

    /* Its handles stay those of the instantiated graph, by which the program names nodes. */
    struct gt_cu_outline outline;
    struct gt_idmap indexes; /* plus 1, by handle; filled at the first need */
    bool pairing_unsure;     /* an update may have paired the nodes otherwise than we did */
    bool lost_track;         /* and that, or a node that we do not know, came to matter */

    struct gt_cu_plan *plan;
    bool plan_is_current;

    struct gt_cu_shadow *shadow;
    uint64_t shadow_number;   /* from 1 */
    bool finishes_alone;      /* a launch was seen to end while its thread did nothing */
    bool mark_wait_timed_out; /* the last launch got no marks */

    /* The driver orders the launches of one executable. Those of two are ours to order. */
    CUevent last_launch_event;
    uint64_t last_shadow_number; /* a shadow's number, or 0 for the program's own */
};

/* Returns it locked, or NULL if it is not known. Safe for any handle. */
struct gt_cu_exec *gt_cu_exec_lock(CUgraphExec handle);

/* With the lock held. The id is 0 if there is no plan. */
uint64_t gt_cu_exec_plan(struct gt_cu_exec *exec);
void gt_cu_exec_drop_shadow(struct gt_cu_exec *exec);

/* With the lock held. Makes its context current, and our calls safe during any capture. */
bool gt_cu_exec_enter(const struct gt_cu_exec *exec, int *saved);

/* After the call. */
void gt_cu_exec_created(struct gt_hook_call *c, CUgraphExec handle, CUgraph graph, uint64_t flags);

/* Before the call, since another thread may then be given the same handle. */
void gt_cu_exec_end(CUgraphExec handle);

#endif
