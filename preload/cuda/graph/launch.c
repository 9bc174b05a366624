#include "preload/cuda/graph/launch.h"

#include "preload/base/config.h"
#include "preload/cuda/event_ops.h"
#include "preload/cuda/graph/execs.h"
#include "preload/cuda/graph/queue_space.h"
#include "preload/cuda/streams.h"
#include "preload/hook/effects.h"

/* Several of the poller's ticks. */
#define MARKS_WAIT_NS (50 * GT_MS)
#define MARKS_NAP_NS GT_MS

enum {
    OWN_EVENTS = 4 /* on the stream, around each launch */
};

struct launch {
    struct gt_hook_call call;
    struct gt_cu_exec *exec; /* locked; NULL unless it has, or has just had, a shadow */
    CUstream stream;
    uint64_t plan;
    enum gt_node_timing node_timing;
    bool is_trial_run;
};

static size_t queue_entries(const struct gt_cu_exec *exec) {
    return exec->outline.count + exec->shadow->mark_count + OWN_EVENTS;
}

/* A stream that we have not met is either invalid, which fails the wait as it will the launch, or
 * not under capture, since we meet those as they join one. */
static void follow_last_launch(const struct launch *launch, uint64_t shadow_number) {
    if (launch->exec->last_shadow_number != shadow_number) {
        gt_cu_graph.wait_event(launch->stream, launch->exec->last_launch_event, 0);
    }
}

/* A shadow that is longer than the queue keeps its caller until most of it has run. That is safe
 * only if the graph ends without that thread's help, so it is first tried as it is. */
static bool find_room(struct launch *launch) {
    const struct gt_cu_exec *exec = launch->exec;
    size_t entries = queue_entries(exec);
    if (entries >= GT_CU_QUEUE_LIMIT) {
        /* So that an idle stream means that the launch can start. */
        gt_cu_graph.wait_event(launch->stream, exec->last_launch_event, 0);
    }
    if (!gt_cu_queue_await_space(launch->call.timer.work.stream, entries)) {
        return false;
    }
    launch->is_trial_run = entries >= GT_CU_QUEUE_LIMIT && !exec->finishes_alone;
    return !launch->is_trial_run;
}

/* Launches back to back can empty the pool of marks that the poller has yet to read. After a wait
 * in vain there is no other until some are had. */
static const struct gt_mark *take_marks(struct gt_cu_exec *exec, struct gt_timer *timer) {
    if (!timer->work.stream || timer->work.status != GT_TIMED) {
        return NULL;
    }
    const struct gt_mark *marks;
    for (uint64_t waited_ns = 0; !(marks = gt_timer_take_nodes(timer, exec->shadow->mark_count));
         waited_ns += MARKS_NAP_NS) {
        if (exec->mark_wait_timed_out || waited_ns >= MARKS_WAIT_NS) {
            exec->mark_wait_timed_out = true;
            return NULL;
        }
        gt_sleep_ns(MARKS_NAP_NS);
    }
    exec->mark_wait_timed_out = false;
    return marks;
}

static bool set_marks(struct gt_cu_exec *exec, const struct gt_mark *marks) {
    int saved;
    if (!gt_cu_exec_enter(exec, &saved)) {
        return false;
    }
    bool done = gt_cu_shadow_set_marks(exec->shadow, marks);
    gt_cu_ops.leave(saved);
    return done;
}

static enum gt_node_timing prepare_shadow(struct launch *launch) {
    struct gt_cu_exec *exec = launch->exec;
    struct gt_timer *timer = &launch->call.timer;
    if (exec->shadow &&
        ((queue_entries(exec) >= GT_CU_QUEUE_LIMIT && exec->outline.waits) ||
         (timer->work.stream && timer->work.stream->context_id != exec->context_id))) {
        gt_cu_exec_drop_shadow(exec);
    }
    if (!exec->shadow) {
        return GT_NODES_UNSUPPORTED;
    }
    if (!exec->shadow->mark_count) {
        return GT_NODES_NOT_ASKED; /* it has no work, so one span says all */
    }
    const struct gt_mark *marks = take_marks(exec, timer);
    if (!marks) {
        return GT_NODES_UNTIMED;
    }
    if (!find_room(launch) || !set_marks(exec, marks)) {
        gt_timer_drop_nodes(timer);
        return GT_NODES_UNTIMED;
    }
    return GT_NODES_TIMED;
}

static void prepare(struct launch *launch, CUgraphExec handle) {
    struct gt_hook_call *c = &launch->call;
    launch->node_timing = gt_config.times_nodes ? GT_NODES_UNSUPPORTED : GT_NODES_NOT_ASKED;
    struct gt_cu_exec *exec = gt_cu_exec_lock(handle);
    /* Ahead of the start mark, since defining a plan takes time. */
    launch->plan = exec ? gt_cu_exec_plan(exec) : 0;
    if (exec && !exec->shadow && !exec->last_shadow_number) {
        gt_unlock(&exec->lock);
        exec = NULL;
    }
    c->request.key = launch->plan;
    /* A graph's first nodes run while the call is still queueing its last. */
    gt_hook_queue(c, launch->stream, GT_WORK_STARTS_IN_CALL, 1);
    if (exec && c->work == GT_HOOK_NO_WORK) {
        gt_unlock(&exec->lock);
    } else if (exec) {
        launch->exec = exec;
        launch->stream = c->timer.work.stream ? c->timer.work.stream->handle : launch->stream;
        launch->node_timing = prepare_shadow(launch);
    }
}

/* Only the program's own executable may fail the call. */
static CUresult launch_either(struct launch *launch, PFN_cuGraphLaunch_v10000 real,
                              CUgraphExec handle, CUstream stream) {
    struct gt_cu_exec *exec = launch->exec;
    bool tries_shadow = launch->node_timing == GT_NODES_TIMED;
    if (tries_shadow) {
        follow_last_launch(launch, exec->shadow_number);
        if (real(exec->shadow->exec, stream) == CUDA_SUCCESS) {
            return CUDA_SUCCESS;
        }
        gt_timer_drop_nodes(&launch->call.timer);
        launch->node_timing = GT_NODES_UNSUPPORTED;
    }
    follow_last_launch(launch, 0);
    CUresult result = real(handle, stream);
    if (tries_shadow && result == CUDA_SUCCESS) {
        gt_cu_exec_drop_shadow(exec);
    }
    return result;
}

static void note_launched(struct launch *launch) {
    struct gt_cu_exec *exec = launch->exec;
    bool shadowed = launch->node_timing == GT_NODES_TIMED;
    exec->last_shadow_number = shadowed ? exec->shadow_number : 0;
    if (shadowed) {
        gt_cu_queue_add(launch->call.timer.work.stream, queue_entries(exec));
    }
    if (exec->shadow &&
        gt_cu.record_event(exec->last_launch_event, launch->stream) != CUDA_SUCCESS) {
        gt_cu_exec_drop_shadow(exec);
    }
    if (launch->is_trial_run) {
        exec->finishes_alone =
            gt_cu_queue_await_space(launch->call.timer.work.stream, GT_CU_QUEUE_LIMIT);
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
    launch.is_trial_run = false;
    if (c->recording) {
        prepare(&launch, handle);
    }
    gt_hook_before_forward(c);
    int result = !real         ? entry->api->no_target
                 : launch.exec ? (int)launch_either(&launch, real, handle, stream)
                               : (int)real(handle, stream);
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

/* The shadow itself gains nothing from an upload, since every launch changes it. */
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
