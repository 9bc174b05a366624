#include "preload/cuda/graph/execs.h"

#include <stdlib.h>

#include "preload/base/config.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/event_ops.h"

static struct gt_lock table_lock;
static struct gt_idmap by_handle;
static uint64_t swept_for_context; /* the newest context id that add_to_table has seen */

static bool context_has_ended(const struct gt_cu_exec *exec) {
    return exec->context && exec->context->id != exec->context_id;
}

struct gt_cu_exec *gt_cu_exec_lock(CUgraphExec handle) {
    gt_lock(&table_lock);
    struct gt_cu_exec *exec = gt_idmap_get(&by_handle, (uintptr_t)handle);
    gt_unlock(&table_lock);
    if (!exec) {
        return NULL;
    }
    gt_lock(&exec->lock);
    if (context_has_ended(exec)) {
        /* The context's end destroyed the shadow graph and `last_launch_event`. */
        gt_cu_exec_drop_shadow(exec);
        exec->last_shadow_number = 0;
    }
    return exec;
}

bool gt_cu_exec_enter(const struct gt_cu_exec *exec, int *saved) {
    return exec->context && !context_has_ended(exec) &&
           gt_cu_ops.enter(exec->context->handle, saved);
}

uint64_t gt_cu_exec_plan(struct gt_cu_exec *exec) {
    if (!exec->plan_is_current) {
        struct gt_cu_plan *old = exec->plan;
        bool unsure = exec->lost_track ||
                      (exec->instantiate_flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
        exec->plan =
            gt_cu_plan_acquire(&exec->outline, exec->shadow, unsure ? GT_PLAN_INCOMPLETE : 0);
        exec->plan_is_current = exec->plan != NULL;
        gt_cu_plan_release(old);
    }
    return exec->plan ? exec->plan->id : 0;
}

void gt_cu_exec_drop_shadow(struct gt_cu_exec *exec) {
    int saved;
    if (!exec->shadow) {
        return;
    }
    bool entered = gt_cu_exec_enter(exec, &saved);
    gt_cu_shadow_free(exec->shadow, entered);
    exec->shadow = NULL;
    exec->plan_is_current = false;
    if (entered) {
        gt_cu_ops.leave(saved);
    }
}

/* Frees an executable that has been taken out of the table, or does nothing for NULL. It takes the
 * executable's lock first, because the hook of a launch that the driver has accepted may still hold
 * it. */
static void release(struct gt_cu_exec *exec) {
    if (!exec) {
        return;
    }
    gt_lock(&exec->lock);
    gt_cu_exec_drop_shadow(exec);
    if (exec->last_launch_event && !context_has_ended(exec)) {
        gt_cu_ops.destroy_event(exec->last_launch_event);
    }
    gt_cu_plan_release(exec->plan);
    gt_cu_outline_free(&exec->outline);
    gt_idmap_clear(&exec->indexes, NULL);
    gt_unlock(&exec->lock);
    free(exec);
}

static bool release_if_context_ended(void *value, void *user) {
    (void)user;
    bool ended = context_has_ended(value);
    if (ended) {
        release(value);
    }
    return ended;
}

void gt_cu_exec_end(CUgraphExec handle) {
    gt_lock(&table_lock);
    struct gt_cu_exec *exec = gt_idmap_take(&by_handle, (uintptr_t)handle);
    gt_unlock(&table_lock);
    release(exec);
}

/* Destroying a context destroys its executables without any call that gtrace could hook. So the
 * table is swept for those whenever the first executable of a newer context is added. */
static bool add_to_table(CUgraphExec handle, struct gt_cu_exec *exec) {
    gt_lock(&table_lock);
    if (swept_for_context < exec->context_id) {
        swept_for_context = exec->context_id;
        gt_idmap_remove_if(&by_handle, release_if_context_ended, NULL);
    }
    bool done = gt_idmap_put(&by_handle, (uintptr_t)handle, exec);
    gt_unlock(&table_lock);
    return done;
}

/* Gives the executable a shadow graph if possible. A graph that may be launched from the device
 * gets none: its kernels may launch the executable or ask for its handle, and would notice the
 * substitute. */
static void add_shadow(struct gt_cu_exec *exec, CUgraph graph) {
    CUevent event;
    int saved;
    if ((exec->instantiate_flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) ||
        !gt_cu_exec_enter(exec, &saved)) {
        return;
    }
    if (gt_cu.create_event(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        exec->last_launch_event = event;
        exec->shadow = gt_cu_shadow_new(graph, &exec->outline, exec->instantiate_flags);
        exec->shadow_number = 1;
    }
    gt_cu_ops.leave(saved);
}

void gt_cu_exec_created(struct gt_hook_call *c, CUgraphExec handle, CUgraph graph, uint64_t flags) {
    /* An earlier executable with this handle may have been destroyed with its context. */
    gt_cu_exec_end(handle);
    struct gt_cu_exec *exec = calloc(1, sizeof *exec);
    if (!exec) {
        return;
    }
    exec->context = gt_cu_context_current();
    exec->context_id = exec->context ? exec->context->id : 0;
    exec->instantiate_flags = flags;
    bool known = gt_cu_outline_read(&exec->outline, graph,
                                    (struct gt_cu_kernel_lookup){c->record.thread, exec->context});
    if (known && gt_config.times_nodes) {
        add_shadow(exec, graph);
    }
    if (!known || !add_to_table(handle, exec)) {
        release(exec);
    }
}
