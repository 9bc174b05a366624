/* Tracks the program's executable graphs (CUgraphExec), from instantiation to destruction.
 *
 * The program's own executable receives every update, so it can always be launched. gtrace repeats
 * each update on the shadow graph, or drops the shadow graph if it cannot. An executable that has
 * lost its shadow graph never gets another. */
#ifndef GT_PRELOAD_CUDA_GRAPH_EXECS_H
#define GT_PRELOAD_CUDA_GRAPH_EXECS_H

#include "formats/util/idmap.h"
#include "preload/cuda/graph/plans.h"
#include "preload/hook/call.h"

struct gt_cu_exec {
    struct gt_lock lock;
    struct gt_context *context; /* may be NULL */
    uint64_t context_id, instantiate_flags;

    /* Describes the graph's nodes. It keeps the node handles of the graph that was instantiated,
     * even after an update from another graph, because the program goes on naming nodes by those
     * handles. */
    struct gt_cu_outline outline;
    struct gt_idmap indexes; /* each node's index plus 1, by handle; filled in on first use */
    /* An update from another graph pairs that graph's nodes with the executable's. This is set if
     * the driver may have paired them differently from gtrace. */
    bool pairing_unsure;
    /* `outline` may not match what the executable runs. Either a node was changed while
     * `pairing_unsure` was set, or an update did not fit the outline. */
    bool lost_track;

    struct gt_cu_plan *plan;
    bool plan_is_current; /* false if gt_cu_exec_plan must look the plan up again */

    struct gt_cu_shadow *shadow; /* NULL if there is none */
    uint64_t shadow_number;      /* starts at 1, and rises each time the shadow graph is replaced */
    /* A launch of this graph was seen to finish while the launching thread did nothing but wait for
     * it. See await_queue_space in launch.c. */
    bool finishes_alone;
    bool mark_wait_timed_out; /* the last wait for free marks timed out */

    /* An event that gtrace records after each launch. The driver runs the launches of one
     * executable in order, but does not order them with launches of its shadow graph. So a launch
     * that switches between the two first waits for this event. */
    CUevent last_launch_event;
    /* What was launched last: a `shadow_number`, or 0 for the program's own executable. */
    uint64_t last_shadow_number;
};

/* Returns the executable's state with its lock held, or NULL if the handle is not known. Safe for
 * an invalid handle. */
struct gt_cu_exec *gt_cu_exec_lock(CUgraphExec handle);

/* Returns the id of the executable's current plan, or 0 if it has none. Needs exec->lock. */
uint64_t gt_cu_exec_plan(struct gt_cu_exec *exec);

/* Frees the shadow graph, if there is one. Needs exec->lock. */
void gt_cu_exec_drop_shadow(struct gt_cu_exec *exec);

/* Calls gt_cu_ops.enter for the executable's context; on success, the caller must call
 * gt_cu_ops.leave. Returns false if the context has ended. Needs exec->lock. */
bool gt_cu_exec_enter(const struct gt_cu_exec *exec, int *saved);

/* Starts to track an executable that was just instantiated from `graph`. It reads the graph's
 * outline and, if nodes are to be timed, makes a shadow graph. */
void gt_cu_exec_created(struct gt_hook_call *c, CUgraphExec handle, CUgraph graph, uint64_t flags);

/* Forgets the executable. Call it before the driver destroys the executable, because afterwards
 * another thread may be given the same handle. */
void gt_cu_exec_end(CUgraphExec handle);

#endif
