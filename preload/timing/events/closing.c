#include "preload/timing/events/closing.h"

#include "preload/timing/events/marks.h"

static bool is_busy(const struct gt_stream *stream) {
    const struct gt_context *context = stream->context;
    int saved;
    if (!context->ops->is_busy || !context->ops->enter(context->handle, &saved)) {
        return false;
    }
    bool busy = context->ops->is_busy(stream->handle);
    context->ops->leave(saved);
    return busy;
}

void gt_closing_end_chain(struct gt_stream *stream, uint64_t call) {
    enum gt_timing_status timing;
    struct gt_mark *mark = !stream->unmarked &&
                                   gt_stream_implicit_waits(stream) == stream->seen_work &&
                                   is_busy(stream)
                               ? gt_marks_take(stream->context, &timing)
                               : NULL;
    if (mark && gt_marks_record(stream, mark)) {
        gt_marks_submit(stream, mark, GT_MARK_END, call);
    } else {
        stream->unmarked = true;
        if (mark) {
            gt_mark_pool_give(&stream->context->pool, mark);
        }
    }
    stream->open_call = 0;
}

/* A default stream's handle means that of whichever context is current. While a capture is open,
 * another thread can bring the stream into it at any moment. */
static void close_in_context(struct gt_stream *stream, uint64_t call, const _Atomic long *captures,
                             gt_capture_test *is_captured) {
    const struct gt_context *context = stream->context;
    int saved;
    if (!*captures && !context->holds && stream->context_id == context->id &&
        context->timing == GT_TIMED && context->ops->enter(context->handle, &saved)) {
        if (!is_captured(stream)) {
            gt_closing_end_chain(stream, call);
        }
        context->ops->leave(saved);
    }
}

/* Calls' ids are never reused, so a stream that has ended since cannot have this one open. */
void gt_closing_before_wait(const struct gt_call_record *call_record, const _Atomic long *captures,
                            gt_capture_test *is_captured) {
    struct gt_stream *stream = call_record->thread->chain_stream;
    uint64_t call = call_record->thread->chain_call;
    call_record->thread->chain_stream = NULL;
    /* A thread that has the turn is queueing more there, and sees to the chain itself. */
    if (!gt_stream_lock_try(&stream->turn, call_record->id)) {
        return;
    }
    if (stream->open_call == call && gt_chain_begin_closing()) {
        if (stream->open_call == call) {
            close_in_context(stream, call, captures, is_captured);
        }
        gt_chain_end_closing();
    }
    if (atomic_compare_exchange_strong(&stream->open_call, &call, 0)) {
        stream->unmarked = true;
    }
    if (!stream->open_call) {
        gt_chain_advance(&stream->chain, 0, false);
    }
    gt_stream_lock_release(&stream->turn, call_record->id);
}
