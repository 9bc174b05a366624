#include "tools/model/timeline.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/lane.h"
#include "tools/model/operation.h"

/* Where the program last recorded one of its own events. */
struct signal {
    struct gt_lane *lane;
    uint64_t queued_ns;
};

struct gt_timeline {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_idmap pending; /* gt_work, by call */
    struct gt_idmap signals; /* by event */
    struct gt_lane *newest_lane;
    uint64_t gaps;
};

struct gt_timeline *gt_timeline_new(struct gt_trace *trace, const struct gt_visitor *visitor) {
    struct gt_timeline *timeline = gt_alloc(sizeof *timeline);
    timeline->trace = trace;
    timeline->visitor = visitor;
    return timeline;
}

static struct gt_lane *lane_of(struct gt_timeline *timeline, uint64_t stream_id) {
    struct gt_stream_entry *stream = gt_definitions_stream(timeline->trace->definitions, stream_id);
    if (!stream->lane) {
        stream->lane = gt_alloc(sizeof *stream->lane);
        stream->lane->stream = stream;
        stream->lane->older = timeline->newest_lane;
        timeline->newest_lane = stream->lane;
    }
    return stream->lane;
}

static void hand_on(struct gt_timeline *timeline, struct gt_op *op, enum gt_quality quality) {
    op->quality = quality;
    timeline->trace->ops_by_quality[quality]++;
    if (timeline->visitor->op) {
        timeline->visitor->op(timeline->visitor->user, op);
    }
}

static void release(struct gt_timeline *timeline, struct gt_work *work) {
    gt_idmap_take(&timeline->pending, work->call.id);
    gt_lane_remove(work->stream->lane, work);
    if (work->ops != &work->single) {
        free(work->ops);
    }
    free(work);
}

static void release_untimed(struct gt_timeline *timeline, struct gt_work *work, bool over) {
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        hand_on(timeline, op, GT_UNTIMED);
        (over ? gt_lane_note_finished : gt_lane_note_untimed)(work->stream->lane, op);
    }
    timeline->trace->untimed_by_cause[work->timing] += work->op_count;
    release(timeline, work);
}

/* Several operations under one span share it by their bytes. */
static void release_timed(struct gt_timeline *timeline, struct gt_work *work, struct gt_span span) {
    double total = 0;
    double done = 0;
    for (size_t i = 0; i < work->op_count; i++) {
        total += (double)work->ops[i].bytes + 1;
    }
    enum gt_quality quality = work->op_count > 1 ? GT_GROUPED : GT_MEASURED;
    uint64_t at_ns = (uint64_t)span.start_ns;
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        done += (double)op->bytes + 1;
        op->start_ns = at_ns;
        op->end_ns = at_ns = (uint64_t)span.start_ns +
                             (uint64_t)((double)(span.end_ns - span.start_ns) * (done / total));
        hand_on(timeline, op, span.doubtful ? GT_ESTIMATED : quality);
        gt_lane_note_finished(work->stream->lane, op);
    }
    release(timeline, work);
}

static void settle(struct gt_timeline *timeline, struct gt_work *work) {
    struct gt_context_entry *context = work->stream->context;
    struct gt_lane *lane = work->stream->lane;
    if (!context->clock.count) {
        release_untimed(timeline, work, true);
        return;
    }
    struct gt_readings readings = {
        .flags = work->flags,
        .is_copy = work->op_count && work->ops[0].kind == GT_OP_COPY,
        .blurred = gt_clock_is_blurred(&context->clock),
        .call_start_ns = (int64_t)work->call.start_ns,
        .call_end_ns = (int64_t)work->call.end_ns,
        .stall_ns = gt_time_of(work->stall_ns),
        .previous_mark_ns = lane->last_mark_ns,
        .start_mark_ns =
            work->has_start_mark ? gt_clock_to_host(&context->clock, work->start_mark_gpu_ns) : 0,
        .end_mark_ns = gt_clock_to_host(&context->clock, work->end_mark_gpu_ns),
        .previous_end_ns = lane->last_end_ns,
        .deadline_ns = (int64_t)work->deadline_ns,
    };
    /* After a gap, the mark before this one, or its call, may be among the missing records. */
    bool bounded = work->has_start_mark || lane->gaps == work->gaps;
    lane->gaps = work->gaps;
    if (readings.end_mark_ns > lane->last_mark_ns) {
        lane->last_mark_ns = readings.end_mark_ns;
    }
    if (!bounded) {
        release_untimed(timeline, work, true);
        return;
    }
    struct gt_span span = gt_estimate_span(&readings, &context->constants);
    lane->last_end_ns = gt_time_of((uint64_t)span.end_ns);
    timeline->trace->uncalibrated |= !context->constants.measured;
    release_timed(timeline, work, span);
}

static void settle_marked(struct gt_timeline *timeline, struct gt_context_entry *context,
                          bool all) {
    struct gt_work *work;
    while ((work = context->first_marked) &&
           (all || gt_clock_covers(&context->clock, work->end_mark_gpu_ns))) {
        context->first_marked = work->next_marked;
        settle(timeline, work);
    }
}

static void add_work(struct gt_timeline *timeline, const struct gt_rec_work *record,
                     const struct gt_call *call) {
    if (gt_idmap_get(&timeline->pending, call->id)) {
        return;
    }
    struct gt_lane *lane = lane_of(timeline, record->stream);
    struct gt_work *work = gt_alloc(sizeof *work);
    work->call = *call;
    work->stream = lane->stream;
    work->timing = record->timing < GT_TIMING_COUNT ? record->timing : GT_UNTIMED_OFF;
    work->flags = record->flags;
    work->stall_ns = record->stall_ns;
    work->expected_ops = record->operations;
    work->gaps = timeline->gaps;
    work->ops = &work->single;
    gt_put(&timeline->pending, call->id, work);
    gt_lane_push(lane, work);
    if (work->flags & GT_WORK_ENDS_IN_CALL) {
        gt_lane_wait(lane, call->start_ns, call->end_ns);
        work->deadline_ns = call->end_ns;
        if (lane->first_unwaited == work) {
            lane->first_unwaited = NULL;
        }
    }
}

static void add_operation(struct gt_timeline *timeline, const struct gt_record *record) {
    struct gt_work *work = gt_idmap_get(&timeline->pending, record->numbers[0]);
    if (!work || work->has_end_mark) {
        return;
    }
    if (work->op_count) {
        struct gt_op *list = work->ops == &work->single ? NULL : work->ops;
        work->ops = gt_reserve(list, &work->op_capacity, work->op_count + 1, sizeof *list);
        work->ops[0] = work->single;
    }
    struct gt_op *op = &work->ops[work->op_count++];
    gt_operation_of(timeline->trace->definitions, record, op);
    op->call = work->call;
    op->stream = &work->stream->stream;
    op->start_ns = op->end_ns = work->call.end_ns;
    if (work->timing != GT_TIMED && work->op_count >= work->expected_ops) {
        release_untimed(timeline, work, work->deadline_ns != 0);
    }
}

static void add_mark(struct gt_timeline *timeline, const struct gt_rec_mark *mark) {
    struct gt_work *work = gt_idmap_get(&timeline->pending, mark->call);
    if (!work || work->has_end_mark || work->timing != GT_TIMED) {
        return;
    }
    if (mark->role == GT_MARK_START || mark->role == GT_MARK_START_ONLY) {
        work->has_start_mark = true;
        work->start_mark_gpu_ns = gt_time_of(mark->gpu_ns);
    }
    if (mark->role == GT_MARK_END || mark->role == GT_MARK_START_ONLY) {
        struct gt_context_entry *context = work->stream->context;
        work->has_end_mark = true;
        work->gaps += timeline->gaps;
        work->end_mark_gpu_ns = gt_time_of(mark->gpu_ns);
        *(context->first_marked ? &context->last_marked->next_marked : &context->first_marked) =
            work;
        context->last_marked = work;
        settle_marked(timeline, context, false);
    }
}

static void add_signal(struct gt_timeline *timeline, const struct gt_rec_signal *record,
                       const struct gt_call *call) {
    struct signal *signal = gt_idmap_get(&timeline->signals, record->event);
    if (!signal) {
        signal = gt_alloc(sizeof *signal);
        gt_put(&timeline->signals, record->event, signal);
    }
    *signal = (struct signal){lane_of(timeline, record->stream), call->start_ns};
}

static void add_sync(struct gt_timeline *timeline, const struct gt_rec_sync *sync,
                     const struct gt_call *call) {
    if (sync->stream) {
        gt_lane_wait(lane_of(timeline, sync->stream), call->start_ns, call->end_ns);
    } else if (sync->context) {
        gt_lane_wait_context(gt_definitions_context(timeline->trace->definitions, sync->context),
                             call->start_ns, call->end_ns);
    } else {
        const struct signal *signal = gt_idmap_get(&timeline->signals, sync->event);
        if (signal && signal->queued_ns <= call->start_ns) {
            gt_lane_wait(signal->lane, signal->queued_ns, call->end_ns);
        }
    }
}

/* These records follow their call directly; one that does not has lost it to damage. */
static void add_detail(struct gt_timeline *timeline, const struct gt_record *record,
                       const struct gt_call *call) {
    if (!call->function || record->numbers[0] != call->id) {
        return;
    }
    if (record->type == GT_REC_WORK) {
        add_work(timeline, &record->work, call);
    } else if (record->type == GT_REC_SIGNAL) {
        add_signal(timeline, &record->signal, call);
    } else if (record->type == GT_REC_SYNC) {
        add_sync(timeline, &record->sync, call);
    } else if (record->type == GT_REC_LIFE && record->life.object == GT_OBJECT_EVENT) {
        free(gt_idmap_take(&timeline->signals, record->life.handle));
    }
}

void gt_timeline_add(struct gt_timeline *timeline, const struct gt_record *record,
                     const struct gt_call *call) {
    struct gt_context_entry *context;
    switch (record->type) {
    case GT_REC_LAUNCH:
    case GT_REC_COPY:
    case GT_REC_FILL:
    case GT_REC_PREFETCH:
    case GT_REC_GRAPH:
        add_operation(timeline, record);
        break;
    case GT_REC_MARK:
        add_mark(timeline, &record->mark);
        break;
    case GT_REC_ANCHOR:
        context = gt_definitions_context(timeline->trace->definitions, record->anchor.context);
        gt_clock_add(&context->clock, &record->anchor);
        settle_marked(timeline, context, false);
        break;
    case GT_REC_GAP:
        timeline->gaps++;
        break;
    default:
        add_detail(timeline, record, call);
    }
}

/* Work without a mark is over all the same if a call waited for it or later work finished. */
static struct gt_stream_end close_lane(struct gt_timeline *timeline, struct gt_lane *lane) {
    struct gt_stream_end end = {.stream = &lane->stream->stream};
    for (struct gt_work *work = lane->first, *next; work; work = next) {
        next = work->next;
        bool over = work->deadline_ns ||
                    (lane->has_finished && lane->finished.call.end_ns > work->call.end_ns);
        if (over || work->timing != GT_TIMED) {
            release_untimed(timeline, work, over);
            continue;
        }
        for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
            hand_on(timeline, op, GT_UNFINISHED);
            if (!end.open_count++) {
                end.open = *op;
            }
        }
        release(timeline, work);
    }
    if (lane->unknown_count &&
        (!end.open_count || lane->first_unknown.call.end_ns < end.open.call.end_ns)) {
        end.open = lane->first_unknown;
    }
    end.open_count += lane->unknown_count;
    end.has_open = end.open_count > 0;
    end.has_finished = lane->has_finished;
    end.finished = lane->finished;
    return end;
}

static int by_stream(const void *a, const void *b) {
    uint64_t first = ((const struct gt_stream_end *)a)->stream->number;
    uint64_t second = ((const struct gt_stream_end *)b)->stream->number;
    return (first > second) - (first < second);
}

void gt_timeline_finish(struct gt_timeline *timeline) {
    struct gt_trace *trace = timeline->trace;
    size_t capacity = 0;
    for (struct gt_lane *lane = timeline->newest_lane; lane; lane = lane->older) {
        settle_marked(timeline, lane->stream->context, true);
    }
    while (timeline->newest_lane) {
        struct gt_lane *lane = timeline->newest_lane;
        struct gt_stream_end end = close_lane(timeline, lane);
        if (end.has_finished || end.has_open) {
            trace->stream_ends =
                gt_reserve(trace->stream_ends, &capacity, trace->stream_end_count + 1, sizeof end);
            trace->stream_ends[trace->stream_end_count++] = end;
        }
        timeline->newest_lane = lane->older;
        free(lane);
    }
    if (trace->stream_end_count) {
        qsort(trace->stream_ends, trace->stream_end_count, sizeof *trace->stream_ends, by_stream);
    }
    gt_idmap_clear(&timeline->pending, NULL);
    gt_idmap_clear(&timeline->signals, free);
    free(timeline);
}
