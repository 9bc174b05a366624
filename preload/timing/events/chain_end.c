#include "preload/timing/events/chain_end.h"

#include "preload/timing/events/marks.h"
#include "preload/timing/events/state.h"

/* How long a thread waits for ending_lock before it leaves its chain without an end event. */
#define LOCK_WAIT_NS (20 * GT_MS)
/* The timeout of gt_chain_end_await. It needs one because the holder of ending_lock is in a driver
 * call, which the waiting thread's own work may be blocking. */
#define HOLDER_WAIT_NS GT_SECOND

/* Held while gt_chain_end_before_wait records an event, so that gt_chain_end_await can wait for
 * it. */
static struct gt_lock ending_lock;

static bool is_busy(const struct gt_stream *stream) {
    const struct gt_event_ops *ops = gt_event_context(stream->context)->ops;
    int saved;
    if (!ops->is_busy || !ops->enter(stream->context->handle, &saved)) {
        return false;
    }
    bool busy = ops->is_busy(stream->handle);
    ops->leave(saved);
    return busy;
}

/* Records and submits the chain's end event, if the stream is still busy and nothing was queued
 * behind the chain. Returns whether it did. */
static bool record_late_event(struct gt_stream *stream, uint64_t open_call) {
    if (!gt_timing_follows_last_mark(gt_stream_timing(stream), gt_timing_implicit_waits(stream)) ||
        !is_busy(stream)) {
        return false;
    }
    enum gt_timing_status reason;
    struct gt_mark *mark = gt_marks_take(stream->context, &reason);
    if (!mark) {
        return false;
    }
    if (!gt_marks_record(stream, mark)) {
        gt_marks_give_back(stream->context, mark);
        return false;
    }
    gt_marks_submit(stream, mark, GT_MARK_END, open_call);
    return true;
}

GT_COLD void gt_chain_end(struct gt_stream *stream, uint64_t open_call) {
    if (!record_late_event(stream, open_call)) {
        gt_stream_timing(stream)->has_unmarked_work = true;
    }
    gt_event_stream(stream)->open_call = 0;
}

/* Calls gt_chain_end, unless the stream's context is held, has ended or is not timed. It also does
 * nothing while any graph capture is open, because another thread could bring the stream into that
 * capture at any moment. It makes the stream's context current first, since a default stream's
 * handle refers to the current context. */
static void end_if_safe(struct gt_stream *stream, uint64_t open_call, const _Atomic long *captures,
                        bool (*is_captured)(const struct gt_stream *stream)) {
    struct gt_context *context = stream->context;
    const struct gt_event_ops *ops = gt_event_context(context)->ops;
    int saved;
    if (!*captures && !context->holds && stream->context_id == context->id &&
        gt_context_timing(context)->status == GT_TIMED && ops->enter(context->handle, &saved)) {
        if (!is_captured(stream)) {
            gt_chain_end(stream, open_call);
        }
        ops->leave(saved);
    }
}

/* The gt_stream may have ended and been reused since the thread's launch. Its `open_call` then
 * differs from the thread's, because ids of calls are never reused. */
void gt_chain_end_before_wait(const struct gt_call_record *call, const _Atomic long *captures,
                              bool (*is_captured)(const struct gt_stream *stream)) {
    struct gt_stream *stream = call->thread->chain_stream;
    struct gt_stream_timing *timing = gt_stream_timing(stream);
    struct gt_event_stream *events = timing->events;
    uint64_t open_call = call->thread->chain_call;
    call->thread->chain_stream = NULL;
    /* If another thread has the stream lock, leave the chain to that thread: it is queueing more
     * work, and will continue or end the chain. */
    if (!gt_stream_lock_try(&timing->lock, call->id)) {
        return;
    }
    if (events->open_call == open_call && gt_lock_within(&ending_lock, LOCK_WAIT_NS)) {
        if (events->open_call == open_call) { /* the stream may have ended during that wait */
            end_if_safe(stream, open_call, captures, is_captured);
        }
        gt_unlock(&ending_lock);
    }
    /* If the chain is still open, it gets no end event. */
    if (atomic_compare_exchange_strong(&events->open_call, &open_call, 0)) {
        timing->has_unmarked_work = true;
    }
    if (!events->open_call) {
        gt_chain_advance(&events->chain, 0, false);
    }
    gt_stream_lock_release(&timing->lock, call->id);
}

void gt_chain_end_await(void) {
    if (gt_lock_within(&ending_lock, HOLDER_WAIT_NS)) {
        gt_unlock(&ending_lock);
    }
}
