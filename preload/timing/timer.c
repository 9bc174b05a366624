#include "preload/timing/timer.h"

#include "preload/base/config.h"
#include "preload/timing/events/late_end.h"
#include "preload/timing/events/state.h"
#include "preload/timing/idle.h"

/* Adding this to a stream's `timed_calls` increments both its count of all calls and its count of
 * calls in progress. */
#define ONE_CALL_BEGUN (UINT64_C(1) << 32 | 1)

static uint32_t calls_so_far(uint64_t timed_calls) {
    return (uint32_t)(timed_calls >> 32);
}

static uint32_t calls_in_progress(uint64_t timed_calls) {
    return (uint32_t)timed_calls;
}

/* Counts a call on the stream, so that gt_timing_implicit_waits changes for the streams that
 * implicitly wait for this one. Only a change in the count matters, so the increment need not be
 * atomic. */
static void count_for_implicit_waits(struct gt_stream *stream) {
    struct gt_context_timing *context = gt_context_timing(stream->context);
    if (stream->kind == GT_STREAM_LEGACY) {
        GT_STORE_RELAXED(context->legacy_calls, GT_LOAD_RELAXED(context->legacy_calls) + 1);
    } else if (stream->kind != GT_STREAM_NON_BLOCKING) {
        GT_STORE_RELAXED(context->blocking_calls, GT_LOAD_RELAXED(context->blocking_calls) + 1);
    }
}

enum gt_timing_status gt_timer_choose(struct gt_stream *stream, const struct gt_call_record *call,
                                      struct gt_work_request *request) {
    struct gt_stream_timing *timing = gt_stream_timing(stream);
    struct gt_context_timing *context = gt_context_timing(stream->context);
    enum gt_timing_status status = context->status;
    if (status != GT_TIMED) {
        return status;
    }
    if (call->muted) {
        return GT_UNTIMED_OFF;
    }
    enum gt_timing_mode mode = GT_LOAD_RELAXED(gt_config.mode);
    if (mode == GT_MODE_SAMPLED) {
        if (gt_sampler_wants(&timing->sampler, gt_sampler_key(request), call->start_ns) ||
            request->loads_kernel || request->is_always_timed) {
            request->flags |= gt_sampler_is_in_incident(call->start_ns) ? GT_WORK_IN_INCIDENT : 0;
            return GT_TIMED;
        }
        return GT_UNTIMED_UNSAMPLED;
    }
    return mode == GT_MODE_OFF ? GT_UNTIMED_OFF : GT_TIMED;
}

/* Not inlined, so that the path of an untimed launch stays short. */
GT_HOT __attribute__((noinline)) static void begin_timed(struct gt_timer *timer,
                                                         const struct gt_call_record *call,
                                                         const struct gt_work_request *request) {
    struct gt_timed_work *work = &timer->work;
    struct gt_stream_timing *stream = gt_stream_timing(work->stream);
    work->delayed_call = gt_stream_lock_acquire(&stream->lock, call->id);
    timer->timed_calls_before = atomic_fetch_add(&stream->timed_calls, ONE_CALL_BEGUN);
    work->implicit_waits = gt_timing_implicit_waits(&stream->stream);
    timer->has_begun = true;
    bool has_marks = gt_event_timer_begin(&timer->events, work, call, request);
    /* Release the lock early if the work has no marks to keep in order, or if the call may wait for
     * the GPU. */
    if (!has_marks || request->may_block) {
        gt_stream_lock_release(&stream->lock, call->id);
    }
}

/* In one hardware queue, the marks of a sample depend on the work next to it. This notes unsampled
 * work for the next sample, and records the last sample's end event if that had to wait. */
GT_COLD static void note_unsampled(struct gt_stream *stream, const struct gt_call_record *call,
                                   const struct gt_work_request *request) {
    struct gt_stream_timing *timing = gt_stream_timing(stream);
    GT_STORE_RELAXED(timing->events->last_kernel, request->kernel);
    GT_STORE_RELAXED(timing->events->last_was_graph, request->is_graph);
    if (GT_LOAD_RELAXED(timing->events->open_call) && gt_stream_lock_try(&timing->lock, call->id)) {
        gt_late_end(stream, request);
        gt_stream_lock_release(&timing->lock, call->id);
    }
}

void gt_timer_begin(struct gt_timer *timer, struct gt_stream *stream, enum gt_timing_status status,
                    const struct gt_call_record *call, const struct gt_work_request *request) {
    /* Set the fields one by one, because GCC clears a whole structure with `rep stos`, which is
     * slow to start. */
    timer->has_begun = false;
    timer->work.is_queued = false;
    timer->work.outlasts_marks = false;
    timer->work.stream = stream;
    timer->work.flags = request->flags;
    timer->work.status = status;
    timer->work.delayed_call = false;
    if (status == GT_TIMED) {
        begin_timed(timer, call, request);
    } else if (status == GT_UNTIMED_UNSAMPLED &&
               gt_context_timing(stream->context)->queue_count == 1) {
        note_unsampled(stream, call, request);
    }
}

/* Returns whether another thread queued work during this call, on this stream or on one that it
 * implicitly waits for. The stream lock does not rule that out: a call that may block releases the
 * lock early, and other streams have their own locks. */
static bool was_stream_shared(const struct gt_timer *timer) {
    struct gt_stream *stream = timer->work.stream;
    uint64_t before = timer->timed_calls_before;
    return calls_in_progress(before) ||
           calls_so_far(gt_stream_timing(stream)->timed_calls) != calls_so_far(before) + 1U ||
           gt_timing_implicit_waits(stream) != timer->work.implicit_waits;
}

struct gt_rec_work gt_timer_queued(struct gt_timer *timer, const struct gt_call_record *call,
                                   uint64_t operations) {
    struct gt_timed_work *work = &timer->work;
    struct gt_stream *stream = work->stream;
    uint64_t stall_ns = timer->has_begun ? gt_event_timer_queued(&timer->events, work, call) : 0;
    if (timer->has_begun && was_stream_shared(timer)) {
        work->flags |= GT_WORK_SHARED_STREAM;
    }
    count_for_implicit_waits(stream);
    timer->work.is_queued = true;
    return (struct gt_rec_work){
        .call = call->id,
        .stream = stream->id,
        .operations = operations,
        .timing = work->status,
        .flags = work->flags,
        .stall_ns = stall_ns,
    };
}

void gt_timer_end(struct gt_timer *timer, const struct gt_call_record *call) {
    struct gt_timed_work *work = &timer->work;
    struct gt_stream_timing *stream = gt_stream_timing(work->stream);
    /* Work whose end event is to be recorded late counts as marked. */
    bool is_marked = timer->work.is_queued && !call->lost &&
                     (work->status == GT_TIMED || work->status == GT_UNTIMED_CHAIN);
    if (is_marked) {
        GT_STORE_RELAXED(stream->waits_at_last_mark, work->implicit_waits);
    } else {
        GT_STORE_RELAXED(stream->has_unmarked_work, true);
    }
    if (timer->has_begun) {
        gt_event_timer_end(&timer->events, work, call, is_marked);
    }
    if ((is_marked && work->status == GT_TIMED && !work->outlasts_marks) ||
        (work->is_queued && work->flags & GT_WORK_ENDS_IN_CALL)) {
        /* What another thread queued during this call may be behind this work. */
        gt_idle_note_stream_wait(work->stream, call->start_ns);
    } else if (work->is_queued) {
        atomic_store_explicit(&stream->unmarked_end_ns, call->end_ns, memory_order_release);
    }
    if (timer->has_begun) {
        stream->timed_calls--;
        gt_stream_lock_release(&stream->lock, call->id);
    }
}

bool gt_timer_expect_nodes(struct gt_timer *timer, uint32_t graph, size_t count) {
    return timer->has_begun && timer->work.status == GT_TIMED &&
           gt_event_timer_expect_nodes(&timer->events, &timer->work, graph, count);
}

void gt_timer_drop_nodes(struct gt_timer *timer) {
    if (timer->has_begun) {
        gt_event_timer_drop_nodes(&timer->events, &timer->work);
    }
}

void gt_timer_note_untimed(struct gt_stream *stream, bool takes_time) {
    count_for_implicit_waits(stream);
    if (takes_time) {
        gt_stream_timing(stream)->has_unmarked_work = true;
        GT_STORE_RELAXED(gt_stream_timing(stream)->has_wait, true);
    }
}
