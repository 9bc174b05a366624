#include "preload/timing/events/event_timer.h"

#include "formats/trace/record.h"
#include "preload/base/config.h"
#include "preload/timing/events/choice.h"
#include "preload/timing/events/late_end.h"
#include "preload/timing/events/marks.h"
#include "preload/timing/events/queue_room.h"
#include "preload/timing/events/state.h"

/* A longer gap than this between a call's return and its end mark means that the thread stalled,
 * because queueing a mark takes only a microsecond or two. */
#define STALL_NS (25 * GT_US)

enum {
    CHECKPOINT_PERIOD = 32,
    MARKS_A_FLUSH = 64,
    /* The end stamp of a kernel with blocks this small is as small, so that it fits wherever the
     * kernel did. */
    SMALL_BLOCK_THREADS = 64,
    MOST_BLOCK_THREADS = 1024,
};

static struct gt_mark *take_mark(struct gt_timed_work *work, enum gt_mark_kind kind) {
    return gt_marks_take(work->stream->context, kind != GT_EVENT, &work->status);
}

static bool queue(struct gt_timed_work *work, struct gt_mark *mark, struct gt_stamp_shape shape,
                  bool is_opener) {
    bool queued = mark->is_stamp ? gt_marks_launch(work->stream, mark, shape, is_opener)
                                 : gt_marks_record(work->stream, mark);
    if (!queued) {
        work->status = GT_UNTIMED_REFUSED;
    }
    return queued;
}

static void queue_last(struct gt_event_timer *timer, struct gt_timed_work *work) {
    struct gt_stamp_shape shape = GT_PROMPT_STAMP;
    if (timer->threads && timer->threads <= SMALL_BLOCK_THREADS) {
        shape.threads = timer->threads;
    }
    timer->last_is_queued = queue(work, timer->last, shape, false);
}

/* Returns whether the GPU is far behind on the stream. Once in CHECKPOINT_PERIOD calls, this saves
 * the stream's last mark, and checks whether the mark that it saved the time before is still
 * pending.
 *
 * A stream that is far behind gets no gates, because its work runs back to back anyway. Gates would
 * also use up space in the driver's queue, which the program may need if it is keeping the stream
 * blocked. */
static bool is_backed_up(struct gt_stream *stream) {
    struct gt_event_stream *events = gt_event_stream(stream);
    if (events->since_checkpoint++ % CHECKPOINT_PERIOD == 0) {
        events->backed_up = gt_marks_is_pending(stream->context, &events->checkpoint);
        gt_mark_ref_copy(&events->checkpoint, &events->last_mark);
    }
    return events->backed_up;
}

/* A start stamp asks for the same room on the GPU as a block of its kernel. It therefore runs when
 * the kernel can. */
static struct gt_stamp_shape start_shape(const struct gt_event_timer *timer,
                                         const struct gt_work_request *request) {
    if (!timer->threads) {
        return GT_PROMPT_STAMP;
    }
    return (struct gt_stamp_shape){.threads = timer->threads,
                                   .shared_bytes = request->launch->dynamic_shared_bytes,
                                   .like_kernel = request->loads_kernel ? NULL : request->kernel};
}

/* Not inlined, because most launches have no start mark. */
__attribute__((noinline)) static void queue_start(struct gt_event_timer *timer,
                                                  struct gt_timed_work *work,
                                                  const struct gt_work_request *request,
                                                  enum gt_mark_kind kind, bool is_gated) {
    struct gt_stream *stream = work->stream;
    struct gt_event_context *context = gt_event_context(stream->context);
    if (kind == GT_NO_MARK) {
        work->flags |= GT_WORK_LACKS_START;
        return;
    }
    if (!(timer->start = take_mark(work, kind))) {
        return;
    }
    /* Loading a kernel outlasts an opener, so do it first. It remains a part of the call's time. */
    bool loads_first = kind == GT_OPENER && request->loads_kernel;
    if (loads_first) {
        context->stamps.ops->load_kernel((void *)request->kernel);
    }
    work->delayed_call |= !loads_first;
    if (is_gated) {
        timer->gate = gt_gate_shut(context->gates, stream->handle, stream->id);
    }
    uint64_t opener_ns = kind == GT_OPENER ? gt_now_ns() : 0;
    if (queue(work, timer->start, start_shape(timer, request), kind == GT_OPENER)) {
        timer->opener_ns = opener_ns;
        /* If launches block, as under a debugger, this one has waited out the whole opener. */
        work->delayed_call |= opener_ns && gt_now_ns() - opener_ns >= GT_OPENER_LIMIT_NS;
    } else {
        gt_marks_give_back(stream->context, timer->start);
        timer->start = NULL;
    }
}

static void mark_start(struct gt_event_timer *timer, struct gt_timed_work *work,
                       const struct gt_work_request *request, struct gt_mark_choice choice) {
    struct gt_stream *stream = work->stream;
    struct gt_stream_timing *timing = gt_stream_timing(stream);
    /* Read the flag first, so that most launches avoid the cost of the atomic exchange. */
    bool follows_unmarked_work =
        timing->has_unmarked_work && atomic_exchange(&timing->has_unmarked_work, false);
    if (request->is_already_queued) {
        work->flags = (work->flags | GT_WORK_SHARED_STREAM) & ~(uint64_t)GT_WORK_ENDS_IN_CALL;
        return;
    }
    if (work->flags & GT_WORK_ENDS_IN_CALL && timer->last) {
        /* The call's return shows when this work ends, so its only mark goes before it. A mark
         * after it could make the stream look busy to the program, when the API promises that it is
         * idle. */
        work->delayed_call = true;
        queue_last(timer, work);
        return;
    }
    bool starts_in_call = work->flags & GT_WORK_STARTS_IN_CALL;
    bool is_gated = gt_event_context(stream->context)->uses_gates &&
                    GT_LOAD_RELAXED(gt_config.mode) == GT_MODE_PRECISE && !request->loads_kernel &&
                    !starts_in_call && !is_backed_up(stream);
    /* Unmarked work or a wait leaves room in the queue for the start mark after it. */
    bool has_room =
        is_gated || follows_unmarked_work || work->implicit_waits != timing->waits_at_last_mark;
    bool needs_start = starts_in_call && !request->is_graph;
    if (has_room || ((needs_start || choice.wants_start || starts_in_call) &&
                     gt_queue_room_spares_start(stream, needs_start))) {
        queue_start(timer, work, request, choice.start, is_gated);
    } else if (needs_start) {
        work->status = GT_UNTIMED_HELD;
    }
}

static uint32_t block_threads(const struct gt_rec_launch *launch) {
    uint64_t threads = launch ? launch->block_x * launch->block_y * launch->block_z : 0;
    return threads <= MOST_BLOCK_THREADS ? (uint32_t)threads : 0;
}

bool gt_event_timer_begin(struct gt_event_timer *timer, struct gt_timed_work *work,
                          const struct gt_call_record *call,
                          const struct gt_work_request *request) {
    struct gt_stream *stream = work->stream;
    timer->start = timer->last = timer->nodes = NULL;
    timer->gate.word = NULL;
    timer->opener_ns = 0;
    timer->last_is_queued = false;
    timer->threads = block_threads(request->launch);
    if (GT_LOAD_RELAXED(gt_event_stream(stream)->open_call)) {
        gt_late_end(stream, request);
        work->delayed_call = true;
    }
    struct gt_mark_choice choice = gt_choose_marks(work, request, call->start_ns);
    if (choice.end == GT_NO_MARK) {
        return false;
    }
    if (!gt_marks_can_spare(stream->context, request)) {
        work->status = GT_UNTIMED_POOL;
        return false;
    }
    bool is_before = work->flags & GT_WORK_ENDS_IN_CALL && !request->is_already_queued;
    if (choice.end == GT_LATE_EVENT) {
        work->status = GT_UNTIMED_CHAIN;
    } else if (choice.end != GT_LAST_NODE &&
               !(timer->last = take_mark(work, is_before ? choice.start : choice.end))) {
        return false;
    }
    if (!request->ends_with_last_node) {
        mark_start(timer, work, request, choice);
    }
    if (choice.end == GT_LAST_NODE && request->has_unstamped_nodes) {
        work->outlasts_marks = true;
        gt_stream_timing(stream)->has_unmarked_work = true;
    }
    return true;
}

bool gt_event_timer_expect_nodes(struct gt_event_timer *timer, const struct gt_timed_work *work,
                                 uint32_t graph, size_t count) {
    struct gt_context *context = work->stream->context;
    enum gt_timing_status reason;
    if ((timer->nodes = gt_marks_take(context, true, &reason)) &&
        !(timer->nodes->readings =
              gt_graph_log_expect(&gt_event_context(context)->stamps.log, graph, count))) {
        gt_event_timer_drop_nodes(timer, work);
    }
    return timer->nodes;
}

void gt_event_timer_drop_nodes(struct gt_event_timer *timer, const struct gt_timed_work *work) {
    struct gt_context *context = work->stream->context;
    if (timer->nodes && timer->nodes->readings) {
        gt_graph_log_release(&gt_event_context(context)->stamps.log, timer->nodes->readings);
    }
    if (timer->nodes) {
        gt_marks_give_back(context, timer->nodes);
    }
    timer->nodes = NULL;
}

/* Returns whether the opener was still holding its stream. */
static bool release_opener(struct gt_event_timer *timer, const struct gt_timed_work *work) {
    uint64_t opener_ns = timer->opener_ns;
    if (!opener_ns) {
        return false;
    }
    timer->opener_ns = 0;
    gt_marks_release(work->stream->context, timer->start);
    return gt_now_ns() - opener_ns < GT_OPENER_LIMIT_NS;
}

uint64_t gt_event_timer_queued(struct gt_event_timer *timer, struct gt_timed_work *work,
                               const struct gt_call_record *call) {
    if (work->status != GT_TIMED || work->flags & GT_WORK_ENDS_IN_CALL) {
        return 0;
    }
    if (!timer->last) {
        /* The work's end was to be the last stamp in its shadow graph. */
        work->status = timer->nodes ? GT_TIMED : GT_UNTIMED_POOL;
        return 0;
    }
    queue_last(timer, work);
    if (release_opener(timer, work)) {
        work->flags |= GT_WORK_OPENED;
        return 0;
    }
    if (gt_gate_open(&timer->gate)) {
        work->flags |= GT_WORK_GATED;
        return 0;
    }
    uint64_t elapsed_ns = gt_now_ns() - call->end_ns;
    return elapsed_ns > STALL_NS ? elapsed_ns : 0;
}

/* Work that ends inside its call gets no flush, which would make the stream look busy. */
GT_COLD static void flush_if_due(const struct gt_event_timer *timer,
                                 const struct gt_timed_work *work) {
    struct gt_stream *stream = work->stream;
    struct gt_event_stream *events = gt_event_stream(stream);
    events->unflushed += timer->start ? 2 : 1;
    if (events->unflushed >= MARKS_A_FLUSH && !(work->flags & GT_WORK_ENDS_IN_CALL)) {
        events->unflushed = 0;
        if (gt_event_context(stream->context)->ops->flush(stream->handle, false)) {
            gt_stream_timing(stream)->has_unmarked_work = true;
        }
    }
}

static void submit(struct gt_event_timer *timer, const struct gt_timed_work *work,
                   const struct gt_call_record *call) {
    struct gt_stream *stream = work->stream;
    struct gt_event_stream *events = gt_event_stream(stream);
    if (timer->start) {
        gt_marks_submit(stream, timer->start, GT_MARK_START, call->id);
    }
    if (timer->nodes) {
        gt_marks_submit(stream, timer->nodes, timer->last ? GT_MARK_NODE : GT_MARK_END, call->id);
    }
    if (timer->last) {
        gt_mark_ref_set(&events->last_mark, timer->last, call->id);
        gt_marks_submit(stream, timer->last,
                        work->flags & GT_WORK_ENDS_IN_CALL ? GT_MARK_START_ONLY : GT_MARK_END,
                        call->id);
    } else if (!timer->nodes) {
        GT_STORE_RELAXED(events->open_call, call->id);
    }
    if (gt_event_context(stream->context)->ops->flush) {
        flush_if_due(timer, work);
    }
}

/* A stamp that is queued will write to its slot, so its mark cannot be used again until the poller
 * has seen that. The tool ignores a start mark that has no timed work. */
static void discard(struct gt_stream *stream, struct gt_mark *mark, bool is_queued, uint64_t call) {
    if (mark && mark->is_stamp && is_queued) {
        gt_marks_submit(stream, mark, GT_MARK_START, call);
    } else if (mark) {
        gt_marks_give_back(stream->context, mark);
    }
}

GT_COLD static void cancel(struct gt_event_timer *timer, const struct gt_timed_work *work,
                           const struct gt_call_record *call) {
    gt_gate_open(&timer->gate);
    release_opener(timer, work);
    discard(work->stream, timer->start, true, call->id);
    /* A shadow graph that was launched writes to the log, whatever became of its other marks. */
    if (timer->nodes && work->is_queued) {
        gt_marks_submit(work->stream, timer->nodes, GT_MARK_NODE, call->id);
    } else {
        gt_event_timer_drop_nodes(timer, work);
    }
    discard(work->stream, timer->last, timer->last_is_queued, call->id);
}

void gt_event_timer_end(struct gt_event_timer *timer, const struct gt_timed_work *work,
                        const struct gt_call_record *call, bool is_marked) {
    if (is_marked) {
        submit(timer, work, call);
    } else {
        cancel(timer, work, call);
    }
}
