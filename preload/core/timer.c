#include "preload/core/timer.h"

/* Recording an event takes a microsecond or two. Far more means that the thread was held up. */
#define STALL_NS (25 * GT_US)
#define ONE_VISIT (UINT64_C(1) << 32)

static struct gt_mark *take_mark(struct gt_timer *timer) {
    struct gt_context *context = timer->stream->context;
    struct gt_mark *mark = gt_pool_take(&context->pool);
    int saved;
    if (mark && !mark->event && context->ops->enter(context->handle, &saved)) {
        mark->event = context->ops->create_event();
        context->ops->leave(saved);
    }
    if (mark && mark->event) {
        return mark;
    }
    timer->timing = mark ? GT_UNTIMED_REFUSED : GT_UNTIMED_POOL;
    if (mark) {
        gt_pool_give(&context->pool, mark);
    }
    return NULL;
}

static void record(struct gt_timer *timer, struct gt_mark *mark) {
    if (mark && !timer->stream->context->ops->record(mark->event, timer->stream->handle)) {
        timer->timing = GT_UNTIMED_REFUSED;
        timer->stream->context->refused = true;
    }
}

/* Grows whenever something is queued elsewhere that this stream implicitly waits for. */
static uint64_t work_elsewhere(const struct gt_stream *stream) {
    const struct gt_context *context = stream->context;
    if (stream->kind == GT_STREAM_NON_BLOCKING) {
        return context->barriers;
    }
    return context->barriers +
           (stream->kind == GT_STREAM_LEGACY ? context->blocking_work : context->legacy_work);
}

static void count_work(struct gt_stream *stream) {
    if (stream->kind == GT_STREAM_LEGACY) {
        stream->context->legacy_work++;
    } else if (stream->kind != GT_STREAM_NON_BLOCKING) {
        stream->context->blocking_work++;
    }
}

void gt_timer_begin(struct gt_timer *timer, struct gt_stream *stream, uint64_t flags, bool late) {
    *timer = (struct gt_timer){.stream = stream, .flags = flags, .timing = stream->context->timing};
    if (timer->timing != GT_TIMED || !(timer->last = take_mark(timer))) {
        return;
    }
    timer->visits = atomic_fetch_add(&stream->visits, ONE_VISIT + 1);
    timer->seen_work = work_elsewhere(stream);
    bool unmarked = stream->unmarked && atomic_exchange(&stream->unmarked, false);
    if (late) {
        timer->flags = (flags | GT_WORK_SHARED_STREAM) & ~(uint64_t)GT_WORK_ENDS_IN_CALL;
    } else if (flags & GT_WORK_ENDS_IN_CALL) {
        /* An event after it would tell nothing, and the program could find its stream busy where
         * it is promised an idle one. */
        record(timer, timer->last);
    } else if (unmarked || timer->seen_work != stream->seen_work ||
               (flags & GT_WORK_STARTS_IN_CALL)) {
        timer->start = take_mark(timer);
        record(timer, timer->start);
    }
}

bool gt_timer_take_nodes(struct gt_timer *timer, size_t count) {
    if (!timer->stream || timer->timing != GT_TIMED) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct gt_mark *mark = take_mark(timer);
        if (!mark) {
            gt_timer_drop_nodes(timer);
            timer->timing = GT_TIMED;
            return false;
        }
        mark->next = timer->nodes;
        timer->nodes = mark;
    }
    return true;
}

void gt_timer_drop_nodes(struct gt_timer *timer) {
    for (struct gt_mark *mark; (mark = timer->nodes);) {
        timer->nodes = mark->next;
        gt_pool_give(&timer->stream->context->pool, mark);
    }
}

void gt_timer_queued(struct gt_timer *timer, struct gt_scope *scope, uint64_t operations) {
    struct gt_stream *stream = timer->stream;
    uint64_t stall_ns = 0;
    if (timer->timing == GT_TIMED) {
        if (!(timer->flags & GT_WORK_ENDS_IN_CALL)) {
            record(timer, timer->last);
            stall_ns = gt_now_ns() - scope->end_ns;
        }
        /* Launch and event are not one step, so another thread's work may have come between. */
        if ((uint32_t)timer->visits ||
            stream->visits >> 32 != (uint32_t)(timer->visits >> 32) + 1U ||
            work_elsewhere(stream) != timer->seen_work) {
            timer->flags |= GT_WORK_SHARED_STREAM;
        }
    }
    count_work(stream);
    timer->queued = true;
    gt_scope_add(scope, GT_REC_WORK)->work =
        (struct gt_rec_work){scope->id,     stream->id,   operations,
                             timer->timing, timer->flags, stall_ns > STALL_NS ? stall_ns : 0};
}

static void submit_mark(struct gt_stream *stream, struct gt_mark *mark, enum gt_mark_role role,
                        uint64_t call) {
    struct gt_context *context = stream->context;
    mark->role = role;
    mark->call = call;
    mark->stream = stream->id;
    context->submitted_count++;
    mark->next = context->submitted;
    while (!atomic_compare_exchange_weak(&context->submitted, &mark->next, mark)) {
    }
}

/* Only after the commit, so that the trace has a call before its marks. */
static void submit(struct gt_timer *timer, uint64_t call) {
    if (timer->start) {
        submit_mark(timer->stream, timer->start, GT_MARK_START, call);
    }
    for (struct gt_mark *mark; (mark = timer->nodes);) {
        timer->nodes = mark->next;
        submit_mark(timer->stream, mark, GT_MARK_NODE, call);
    }
    submit_mark(timer->stream, timer->last,
                timer->flags & GT_WORK_ENDS_IN_CALL ? GT_MARK_START_ONLY : GT_MARK_END, call);
}

void gt_timer_end(struct gt_timer *timer, const struct gt_scope *scope) {
    struct gt_stream *stream = timer->stream;
    if (timer->last) {
        stream->visits--;
    }
    if (timer->queued && timer->last && timer->timing == GT_TIMED && !scope->lost) {
        atomic_store_explicit(&stream->seen_work, timer->seen_work, memory_order_relaxed);
        submit(timer, scope->id);
        return;
    }
    atomic_store_explicit(&stream->unmarked, true, memory_order_relaxed);
    gt_timer_drop_nodes(timer);
    if (timer->start) {
        gt_pool_give(&stream->context->pool, timer->start);
    }
    if (timer->last) {
        gt_pool_give(&stream->context->pool, timer->last);
    }
}

void gt_timer_note_other(struct gt_stream *stream, bool takes_time) {
    count_work(stream);
    if (takes_time) {
        stream->unmarked = true;
    }
}
