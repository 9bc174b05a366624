#include "preload/cuda/graph/launch.h"

#include "preload/base/config.h"
#include "preload/cuda/event_ops.h"
#include "preload/cuda/graph/execs.h"
#include "preload/cuda/streams.h"
#include "preload/hook/effects.h"
#include "preload/timing/control.h"

struct launch {
    struct gt_hook_call call;
    /* The executable's state, with its lock held. NULL if it can never have a shadow graph. */
    struct gt_cu_exec *exec;
    CUstream stream;
    uint64_t stream_id; /* 0 if gtrace does not know the stream */
    uint64_t plan;
    enum gt_node_timing node_timing;
};

static bool uses_shadow(const struct launch *launch) {
    return launch->node_timing == GT_NODES_TIMED || launch->node_timing == GT_NODES_SAMPLED;
}

/* Makes the stream wait for the graph's last launch, if that launch used a different CUgraphExec
 * and another stream. A needless wait would take room in the stream's queue. `shadow_number`
 * identifies the executable that is about to be launched; 0 is the program's own.
 *
 * The wait is safe even on a stream that gtrace does not know. An invalid handle makes it fail, as
 * the launch will. A valid one is not being captured, because gtrace learns of each stream when it
 * joins a capture. */
static void order_after_last_launch(const struct launch *launch, uint64_t shadow_number) {
    if (launch->exec->last_shadow_number != shadow_number &&
        (!launch->stream_id || launch->stream_id != launch->exec->last_stream_id)) {
        gt_cu_graph.wait_event(launch->stream, launch->exec->last_launch_event, 0);
    }
}

/* The reason why a launch's nodes are not timed, when there is none more particular. */
static enum gt_node_timing left_untimed(const struct gt_cu_exec *exec) {
    if (gt_config.started_mode == GT_MODE_OFF || (exec && !exec->outline.mark_count)) {
        return GT_NODES_NOT_ASKED;
    }
    if (!exec || exec->is_unsupported) {
        return GT_NODES_UNSUPPORTED;
    }
    return gt_config.times_nodes && gt_config.mode != GT_MODE_OFF ? GT_NODES_UNTIMED
                                                                  : GT_NODES_UNSAMPLED;
}

/* Returns whether this launch should use the shadow graph, which is then instantiated. */
static bool wants_shadow(struct gt_hook_call *c, struct gt_cu_exec *exec, CUstream stream) {
    if (exec->shadow && (c->entry->api->may_hide_captures || !gt_timing_stamps(exec->context))) {
        gt_cu_exec_give_up_shadow(exec);
    }
    if (!exec->shadow || c->record.muted || gt_config.mode == GT_MODE_OFF ||
        !gt_cu_schedule_is_due(&exec->schedule, gt_cu_exec_is_new(exec))) {
        return false;
    }
    exec->shadow->is_awaited = exec->shadow->stale_count;
    if (exec->shadow->exec) {
        return !exec->shadow->is_awaited;
    }
    struct gt_stream *own = gt_cu_stream_known(c, stream);
    return !(own && gt_cu_stream_is_captured(own)) && gt_cu_exec_instantiate_shadow(exec, own);
}

static void prepare(struct launch *launch, CUgraphExec handle) {
    struct gt_hook_call *c = &launch->call;
    struct gt_cu_exec *exec = gt_cu_exec_lock(handle);
    /* Do these before the start mark is queued, because they take time that would count as the
     * graph's. */
    launch->plan = exec ? gt_cu_exec_plan(exec) : 0;
    bool may_delay = exec && exec->shadow && !exec->shadow->exec;
    bool times_nodes = exec && wants_shadow(c, exec, launch->stream);
    launch->node_timing = left_untimed(exec);
    if (exec && !exec->last_launch_event) {
        gt_unlock(&exec->lock);
        exec = NULL;
        times_nodes = false;
    }
    c->request.key = launch->plan;
    c->request.is_always_timed = times_nodes;
    c->request.has_unstamped_nodes = times_nodes && exec->outline.has_other_nodes;
    /* In node mode the launch has no span of its own, so it needs no events either. */
    c->request.ends_with_last_node =
        times_nodes && gt_config.times_nodes && !c->request.has_unstamped_nodes;
    /* The graph's first nodes may run while the call is still queueing its last nodes. */
    gt_hook_queue(c, launch->stream, GT_WORK_STARTS_IN_CALL, 1);
    c->timer.work.delayed_call |= may_delay;
    if (exec && c->work == GT_HOOK_NO_WORK) {
        gt_unlock(&exec->lock);
        return;
    }
    const struct gt_stream *stream = c->timer.work.stream;
    launch->exec = exec;
    launch->stream = stream ? stream->handle : launch->stream;
    launch->stream_id = stream ? stream->id : 0;
    if (!times_nodes || !stream) {
        return;
    }
    if (stream->context_id != exec->context_id) {
        gt_cu_exec_give_up_shadow(exec);
        launch->node_timing = GT_NODES_UNSUPPORTED;
    } else if (gt_timer_expect_nodes(&c->timer, exec->shadow->number, exec->shadow->mark_count)) {
        launch->node_timing = gt_config.times_nodes ? GT_NODES_TIMED : GT_NODES_SAMPLED;
    }
}

/* Launches the shadow graph if the nodes are to be timed, and otherwise the program's own
 * executable. If the shadow graph fails to launch, it falls back to the program's executable, so
 * the program sees only errors that it would have seen untraced. */
static CUresult launch_either(struct launch *launch, PFN_cuGraphLaunch_v10000 real,
                              CUgraphExec handle, CUstream stream) {
    struct gt_cu_exec *exec = launch->exec;
    bool tries_shadow = uses_shadow(launch);
    if (tries_shadow) {
        order_after_last_launch(launch, exec->shadow_number);
        if (real(exec->shadow->exec, stream) == CUDA_SUCCESS) {
            return CUDA_SUCCESS;
        }
        gt_timer_drop_nodes(&launch->call.timer);
        launch->node_timing = GT_NODES_UNSUPPORTED;
    }
    order_after_last_launch(launch, 0);
    CUresult result = real(handle, stream);
    if (tries_shadow && result == CUDA_SUCCESS) {
        gt_cu_exec_give_up_shadow(exec);
    }
    return result;
}

static void note_launched(struct launch *launch) {
    struct gt_cu_exec *exec = launch->exec;
    bool shadowed = uses_shadow(launch);
    int saved;
    exec->last_shadow_number = shadowed ? exec->shadow_number : 0;
    exec->last_stream_id = launch->stream_id;
    gt_cu_schedule_count(&exec->schedule, shadowed ? exec->shadow->mark_count : 0);
    if (shadowed && exec->plan) {
        exec->plan->was_timed = true;
    }
    if (shadowed && !gt_config.times_nodes && gt_cu_exec_enter(exec, &saved)) {
        gt_cu_shadow_trim(exec->shadow);
        gt_cu_ops.leave(saved);
    }
    /* Without this event, a later launch of a shadow graph could not be put in order. */
    if ((exec->last_shadow_number || !exec->refuses_shadows) &&
        gt_cu.record_event(exec->last_launch_event, launch->stream) != CUDA_SUCCESS) {
        exec->refuses_shadows = true;
        gt_cu_exec_give_up_shadow(exec);
    }
}

CUresult gt_cu_graph_launch(struct gt_entry *entry, struct gt_route route, const void *frame,
                            CUgraphExec handle, CUstream stream) {
    struct launch launch;
    struct gt_hook_call *c = &launch.call;
    PFN_cuGraphLaunch_v10000 real = gt_hook_enter(c, entry, route, frame);
    launch.exec = NULL;
    launch.stream = stream;
    launch.plan = 0;
    launch.node_timing = GT_NODES_NOT_ASKED;
    if (c->recording) {
        prepare(&launch, handle);
    }
    gt_hook_before_forward(c);
    gt_abandon_on_exception();
    int result = !real         ? entry->api->no_target
                 : launch.exec ? (int)launch_either(&launch, real, handle, stream)
                               : (int)real(handle, stream);
    if (result && launch.exec) {
        /* A failed call gets a stack, which needs the loader's lock. A thread that holds that one
         * may be launching this executable from a library's constructor. */
        gt_unlock(&launch.exec->lock);
        launch.exec = NULL;
    }
    if (gt_hook_returned(c, result)) {
        gt_hook_add_graph(c, handle, launch.plan, launch.node_timing);
        if (launch.exec && c->work != GT_HOOK_NO_WORK) {
            note_launched(&launch);
        }
    }
    if (launch.exec) {
        gt_unlock(&launch.exec->lock);
    }
    return gt_hook_leave(c);
}

/* The shadow graph is not uploaded, since it may not be instantiated yet. */
void gt_cu_graph_uploaded(struct gt_hook_call *c, CUgraphExec handle, CUstream stream) {
    struct gt_cu_exec *exec = gt_cu_exec_lock(handle);
    if (!exec) {
        return;
    }
    const struct gt_stream *valid = exec->last_shadow_number ? gt_cu_stream_valid(c, stream) : NULL;
    if (valid && !gt_cu_stream_is_captured(valid)) {
        gt_cu_graph.wait_event(valid->handle, exec->last_launch_event, 0);
    }
    gt_unlock(&exec->lock);
}
