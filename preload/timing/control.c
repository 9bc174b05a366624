#include "preload/timing/control.h"

#include "preload/timing/events/poller.h"
#include "preload/timing/events/setup.h"
#include "preload/timing/events/state.h"
#include "preload/timing/idle.h"

struct adoption {
    const struct gt_event_ops *ops;
    bool is_fresh;
};

static bool add_context(struct gt_context *context, void *handle, const void *argument) {
    const struct adoption *adoption = argument;
    struct gt_context_timing *timing = gt_context_timing(context);
    timing->legacy_calls = timing->blocking_calls = timing->barriers = 0;
    timing->queue_count = adoption->ops->count_queues ? adoption->ops->count_queues() : 0;
    timing->stream_count = 0;
    timing->waited_ns = gt_now_ns(); /* the state may still have streams of an ended context */
    return gt_events_add_context(timing, handle, adoption->ops, adoption->is_fresh);
}

static bool add_stream(struct gt_context *context, struct gt_stream *stream) {
    struct gt_stream_timing *timing = gt_stream_timing(stream);
    timing->has_unmarked_work = false;
    timing->waits_at_last_mark = 0;
    timing->timed_calls = 0;
    timing->has_wait = false;
    gt_idle_add_stream(stream);
    gt_context_timing(context)->stream_count++;
    timing->lock.holder = 0;
    gt_sampler_begin(&timing->sampler);
    return gt_events_add_stream(timing);
}

struct gt_context *gt_timing_adopt_context(void *handle, enum gt_context_kind kind,
                                           struct gt_device *device, const struct gt_event_ops *ops,
                                           bool is_fresh) {
    static const struct gt_gpu_extension extension = {
        .context_bytes = sizeof(struct gt_context_timing),
        .stream_bytes = sizeof(struct gt_stream_timing),
        .add_context = add_context,
        .add_stream = add_stream,
    };
    return gt_context_adopt(handle, kind, device, &extension, &(struct adoption){ops, is_fresh});
}

void gt_timing_hold(struct gt_context *context, bool drain_first, uint64_t deadline_ns) {
    if (drain_first) {
        gt_poller_drain(context, deadline_ns);
    }
    /* The poller first shows that it is active, and then reads `holds`. This raises `holds` first
     * and then waits for the poller, so it either sees the hold or is waited for. */
    context->holds++;
    gt_poller_await_leaving(context);
}

void gt_timing_release(struct gt_context *context) {
    context->holds--;
}

void gt_timing_free_gpu_objects(struct gt_context *context) {
    gt_context_timing(context)->status = GT_UNTIMED_CLOSING;
    gt_events_destroy_all(gt_context_timing(context));
}

const struct gt_stamps *gt_timing_stamps(struct gt_context *context) {
    const struct gt_stamps *stamps = &gt_event_context(context)->stamps;
    return gt_stamps_are_usable(stamps) ? stamps : NULL;
}

void gt_timing_note_barrier(struct gt_context *context) {
    gt_context_timing(context)->barriers++;
    gt_context_timing(context)->orphaned_ns = gt_now_ns();
}

void gt_timing_drain_all(bool stop) {
    gt_poller_drain_all(gt_now_ns() + GT_DRAIN_DEADLINE_NS, stop);
}

void gt_timing_await_stop(void) {
    gt_poller_await_leaving(NULL);
}

bool gt_timing_has_thread(void) {
    return gt_poller_was_started();
}
