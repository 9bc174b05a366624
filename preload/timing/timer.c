#include "preload/timing/timer.h"

#include "formats/util/hash.h"
#include "preload/base/config.h"
#include "preload/timing/events/closing.h"
#include "preload/timing/events/marks.h"

/* Recording an event takes a microsecond or two. Far more means that the thread was held up. */
#define STALL_NS (25 * GT_US)
#define ONE_VISIT (UINT64_C(1) << 32)

enum {
    CHECKPOINT_PERIOD = 32
};

static struct gt_mark *take_mark(struct gt_timer *timer) {
    return gt_marks_take(timer->stream->context, &timer->timing);
}

static void record(struct gt_timer *timer, struct gt_mark *mark) {
    if (mark && !gt_marks_record(timer->stream, mark)) {
        timer->timing = GT_UNTIMED_REFUSED;
    }
}

/* Only a change matters, so of two threads' counts one may be lost. */
static void count_work(struct gt_stream *stream) {
    struct gt_context *context = stream->context;
    if (stream->kind == GT_STREAM_LEGACY) {
        GT_STORE_RELAXED(context->legacy_work, GT_LOAD_RELAXED(context->legacy_work) + 1);
    } else if (stream->kind != GT_STREAM_NON_BLOCKING) {
        GT_STORE_RELAXED(context->blocking_work, GT_LOAD_RELAXED(context->blocking_work) + 1);
    }
}

/* Returns whether to leave out the event after this work. */
static bool follow_chain(struct gt_timer *timer, const struct gt_work_request *request) {
    struct gt_stream *stream = timer->stream;
    uint64_t open = GT_LOAD_RELAXED(stream->open_call);
    bool plain = !request->late && !request->flags;
    bool follows = request->dependent && plain && GT_LOAD_RELAXED(stream->chain.kernel) &&
                   !stream->unmarked && timer->seen_work == stream->seen_work;
    if (open && follows) {
        timer->flags |= GT_WORK_JOINS_CHAIN;
    } else if (open) {
        gt_closing_end_chain(stream, open);
        timer->took_time = true;
    }
    timer->follows_mark = follows && !open;
    timer->may_chain = request->dependent;
    return gt_chain_advance(
        &stream->chain, plain && request->kernel ? gt_hash_mix(0, (uintptr_t)request->kernel) : 0,
        follows);
}

/* Whoever sees the call must see its event. */
static void note_mark(struct gt_mark_note *note, struct gt_mark *mark, void *event, uint64_t call) {
    GT_STORE_RELAXED(note->mark, mark);
    GT_STORE_RELAXED(note->event, event);
    atomic_store_explicit(&note->call, call, memory_order_release);
}

/* A mark that has gone on to another call was over. */
static bool is_pending(const struct gt_context *context, const struct gt_mark_note *note) {
    const struct gt_mark *mark = note->mark;
    uint64_t result;
    int saved;
    if (!mark || mark->call != note->call || !context->ops->enter(context->handle, &saved)) {
        return false;
    }
    bool pending = context->ops->query(note->event, &result) == GT_PENDING;
    context->ops->leave(saved);
    return pending;
}

/* A gate and its event take room in the stream's queue, which a program that is holding the stream
 * back may need. And work that far behind runs back to back without one. */
static bool is_backed_up(struct gt_stream *stream) {
    if (stream->since_checkpoint++ % CHECKPOINT_PERIOD == 0) {
        stream->backed_up = is_pending(stream->context, &stream->checkpoint);
        note_mark(&stream->checkpoint, stream->last_mark.mark, stream->last_mark.event,
                  stream->last_mark.call);
    }
    return stream->backed_up;
}

static void pass_over(struct gt_stream *stream) {
    GT_STORE_RELAXED(stream->passed_over, GT_LOAD_RELAXED(stream->passed_over) + 1);
}

enum gt_timing_status gt_timer_choose(struct gt_stream *stream,
                                      const struct gt_call_record *call_record,
                                      const struct gt_work_request *request) {
    struct gt_context *context = stream->context;
    enum gt_timing_status timing = context->timing;
    if (timing != GT_TIMED) {
        return timing;
    }
    if (call_record->muted) {
        pass_over(stream);
        return GT_UNTIMED_OFF;
    }
    if (gt_config.mode == GT_MODE_SAMPLED) {
        if (gt_sampler_wants(&stream->sampler, request->key, call_record->start_ns) ||
            request->loads || request->is_wanted) {
            return GT_TIMED;
        }
        pass_over(stream);
        return GT_UNTIMED_UNSAMPLED;
    }
    if (context->has_one_queue && gt_config.mode == GT_MODE_EVENTS &&
        !gt_single_queue_admits(&context->traffic, stream->id)) {
        pass_over(stream);
        return GT_UNTIMED_ONE_QUEUE;
    }
    return GT_TIMED;
}

static void mark_start(struct gt_timer *timer, const struct gt_work_request *request) {
    struct gt_stream *stream = timer->stream;
    bool unmarked = stream->unmarked && atomic_exchange(&stream->unmarked, false);
    bool gated = stream->context->gated && !request->loads &&
                 !(timer->flags & GT_WORK_STARTS_IN_CALL) && !is_backed_up(stream);
    if (request->late) {
        timer->flags = (timer->flags | GT_WORK_SHARED_STREAM) & ~(uint64_t)GT_WORK_ENDS_IN_CALL;
    } else if (timer->flags & GT_WORK_ENDS_IN_CALL) {
        /* An event after it would tell nothing, and the program could find its stream busy where
         * it is promised an idle one. */
        timer->took_time = true;
        record(timer, timer->last);
    } else if ((gated || unmarked || timer->seen_work != stream->seen_work ||
                (timer->flags & GT_WORK_STARTS_IN_CALL)) &&
               (timer->start = take_mark(timer))) {
        timer->took_time = true;
        if (gated) {
            timer->gate = gt_gate_shut(stream->context->gates, stream->handle, stream->id);
        }
        record(timer, timer->start);
    }
}

__attribute__((noinline)) static void begin_timed(struct gt_timer *timer,
                                                  const struct gt_call_record *call_record,
                                                  const struct gt_work_request *request) {
    struct gt_stream *stream = timer->stream;
    timer->took_time = gt_stream_lock_acquire(&stream->turn, call_record->id);
    timer->visiting = true;
    timer->visits = atomic_fetch_add(&stream->visits, ONE_VISIT + 1);
    timer->seen_work = gt_stream_implicit_waits(stream);
    if (gt_config.mode == GT_MODE_EVENTS && follow_chain(timer, request)) {
        timer->timing = GT_UNTIMED_CHAIN;
    } else if (!(timer->last = take_mark(timer))) {
        gt_stream_lock_release(&stream->turn,
                               call_record->id); /* the call may block, and has no event to guard */
        return;
    }
    mark_start(timer, request);
    if (request->may_block) {
        gt_stream_lock_release(&stream->turn, call_record->id);
    }
}

void gt_timer_begin(struct gt_timer *timer, struct gt_stream *stream, enum gt_timing_status timing,
                    const struct gt_call_record *call_record,
                    const struct gt_work_request *request) {
    /* Member by member, since GCC clears the whole with `rep stos`, which is slow to start. */
    timer->start = timer->last = timer->nodes = NULL;
    timer->gate.word = NULL;
    timer->visiting = timer->queued = timer->may_chain = timer->follows_mark = timer->took_time =
        false;
    timer->stream = stream;
    timer->flags = request->flags;
    timer->timing = timing;
    if (timing == GT_TIMED) {
        begin_timed(timer, call_record, request);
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
        gt_mark_pool_give(&timer->stream->context->pool, mark);
    }
}

/* Returns how long the event took, if the thread was held up. */
static uint64_t mark_end(struct gt_timer *timer, const struct gt_call_record *call_record) {
    struct gt_stream *stream = timer->stream;
    uint64_t stall_ns = 0;
    if (timer->timing == GT_TIMED && !(timer->flags & GT_WORK_ENDS_IN_CALL)) {
        record(timer, timer->last);
        if (gt_gate_open(&timer->gate)) {
            timer->flags |= GT_WORK_GATED;
        } else {
            stall_ns = gt_now_ns() - call_record->end_ns;
        }
    }
    /* The turn does not cover long calls, nor the streams that this one waits for. */
    if ((uint32_t)timer->visits || stream->visits >> 32 != (uint32_t)(timer->visits >> 32) + 1U ||
        gt_stream_implicit_waits(stream) != timer->seen_work) {
        timer->flags |= GT_WORK_SHARED_STREAM;
    }
    return stall_ns > STALL_NS ? stall_ns : 0;
}

struct gt_rec_work gt_timer_queued(struct gt_timer *timer, const struct gt_call_record *call_record,
                                   uint64_t operations) {
    struct gt_stream *stream = timer->stream;
    uint64_t stall_ns = timer->visiting ? mark_end(timer, call_record) : 0;
    if (timer->flags & GT_WORK_ENDS_IN_CALL) {
        gt_single_queue_note_idle(&stream->context->traffic, stream->id);
    }
    count_work(stream);
    timer->queued = true;
    return (struct gt_rec_work){call_record->id, stream->id,   operations,
                                timer->timing,   timer->flags, stall_ns};
}

static void submit(struct gt_timer *timer, const struct gt_call_record *call_record) {
    struct gt_stream *stream = timer->stream;
    GT_STORE_RELAXED(stream->seen_work, timer->seen_work);
    GT_STORE_RELAXED(stream->open_call, timer->last ? 0 : call_record->id);
    if (timer->start) {
        gt_marks_submit(stream, timer->start, GT_MARK_START, call_record->id);
    }
    for (struct gt_mark *mark; (mark = timer->nodes);) {
        timer->nodes = mark->next;
        gt_marks_submit(stream, mark, GT_MARK_NODE, call_record->id);
    }
    if (timer->follows_mark) {
        /* By now the launch has had about the time that it takes to reach the GPU. */
        gt_chain_note_overlap(&stream->chain, is_pending(stream->context, &stream->last_mark));
    }
    if (timer->last) {
        note_mark(&stream->last_mark, timer->last, timer->last->event, call_record->id);
        gt_marks_submit(stream, timer->last,
                        timer->flags & GT_WORK_ENDS_IN_CALL ? GT_MARK_START_ONLY : GT_MARK_END,
                        call_record->id);
    }
    if (!timer->last || timer->may_chain) {
        call_record->thread->chain_stream = stream;
        call_record->thread->chain_call = call_record->id;
    }
}

static void give_back(struct gt_timer *timer) {
    gt_gate_open(&timer->gate);
    gt_timer_drop_nodes(timer);
    if (timer->start) {
        gt_mark_pool_give(&timer->stream->context->pool, timer->start);
    }
    if (timer->last) {
        gt_mark_pool_give(&timer->stream->context->pool, timer->last);
    }
}

void gt_timer_end(struct gt_timer *timer, const struct gt_call_record *call_record) {
    struct gt_stream *stream = timer->stream;
    bool marked = timer->queued && !call_record->lost &&
                  (timer->timing == GT_TIMED || timer->timing == GT_UNTIMED_CHAIN);
    if (!marked) {
        GT_STORE_RELAXED(stream->unmarked, true);
    }
    if (timer->visiting) {
        if (marked) {
            submit(timer, call_record);
        } else {
            give_back(timer);
        }
        stream->visits--;
        gt_stream_lock_release(&stream->turn, call_record->id);
    }
}

void gt_timer_note_other(struct gt_stream *stream, bool takes_time) {
    pass_over(stream);
    count_work(stream);
    if (takes_time) {
        stream->unmarked = true;
    }
}

uint32_t gt_timer_count_calls(const struct gt_stream *stream) {
    return (uint32_t)(stream->visits >> 32) + stream->passed_over;
}
