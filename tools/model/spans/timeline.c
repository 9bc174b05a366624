#include "tools/model/spans/timeline.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/spans/operation.h"
#include "tools/model/spans/resolve.h"

enum {
    /* A stream that is stuck must not keep the others' unsampled work in memory. */
    MOST_UNSAMPLED = 1 << 17,
    /* That is for all contexts together, but one that went idle must not take the others' room. */
    CONTEXTS_SHARE = MOST_UNSAMPLED / 16,
};

/* Where the program last recorded one of its own events. */
struct signal {
    struct gt_stream_work *lane;
    uint64_t queued_ns;
};

struct gt_timeline {
    struct gt_trace *trace;
    struct gt_span_resolver settler;
    struct gt_idmap signals; /* by event */
    struct gt_stream_work *newest_lane;
    uint64_t gaps;
    size_t unsampled; /* in the queues of all contexts */
};

struct gt_timeline *gt_timeline_new(struct gt_trace *trace, const struct gt_visitor *visitor) {
    struct gt_timeline *timeline = gt_alloc(sizeof *timeline);
    timeline->trace = timeline->settler.trace = trace;
    timeline->settler.visitor = visitor;
    return timeline;
}

static inline struct gt_stream_work *lane_of(struct gt_timeline *timeline, uint64_t stream_id) {
    struct gt_stream_entry *stream = gt_definitions_stream(timeline->trace->definitions, stream_id);
    if (!stream->lane) {
        stream->lane = gt_alloc(sizeof *stream->lane);
        stream->lane->stream = stream;
        stream->lane->older = timeline->newest_lane;
        timeline->newest_lane = stream->lane;
    }
    return stream->lane;
}

/* Unsampled work takes its time from the samples up to the next one, unless none of those is like
 * it: another stream may be slower to deliver its own. */
static void settle_unsampled(struct gt_timeline *timeline, struct gt_context_entry *context,
                             uint64_t before_call) {
    struct gt_work *work;
    while ((work = context->unsampled.first) &&
           ((timeline->unsampled > MOST_UNSAMPLED && context->unsampled.count > CONTEXTS_SHARE) ||
            (gt_work_call(work)->id < before_call &&
             gt_typical_ns(&timeline->settler.typical, &work->likeness)))) {
        timeline->unsampled--;
        gt_span_resolve_untimed(&timeline->settler, gt_work_dequeue(&context->unsampled));
    }
}

static inline void settle_marked(struct gt_timeline *timeline, struct gt_context_entry *context,
                                 bool all) {
    struct gt_work *work;
    while ((work = context->marked.first) &&
           (all || gt_clock_covers(&context->clock, work->end_mark_gpu_ns))) {
        uint64_t call = gt_work_call(work)->id;
        gt_span_resolve_marked(&timeline->settler, gt_work_dequeue(&context->marked));
        if (context->unsampled.first) {
            settle_unsampled(timeline, context, call);
        }
    }
}

static bool may_get_marks(uint64_t timing) {
    return timing == GT_TIMED || timing == GT_UNTIMED_CHAIN;
}

/* Work, signals and waits follow their call directly; one that does not has lost it to damage. */
static bool follows(const struct gt_call *call, uint64_t id) {
    return call->function && id == call->id;
}

void gt_timeline_add_work(struct gt_timeline *timeline, const struct gt_rec_work *record,
                          const struct gt_call *call) {
    struct gt_span_resolver *settler = &timeline->settler;
    if (!follows(call, record->call) || gt_works_find(&settler->works, call->id)) {
        return;
    }
    struct gt_stream_work *lane = lane_of(timeline, record->stream);
    struct gt_work *work = gt_works_make(&settler->works, call,
                                         may_get_marks(record->timing) || record->operations > 1);
    work->stream = lane->stream;
    work->timing = record->timing < GT_TIMING_COUNT ? (uint8_t)record->timing : GT_UNTIMED_OFF;
    work->flags = (uint8_t)record->flags;
    work->stall_ns = record->stall_ns;
    work->expected_ops = record->operations;
    work->gaps_at_call = timeline->gaps;
    settler->newest = work;
    gt_stream_work_push(lane, work);
    if (work->flags & GT_WORK_ENDS_IN_CALL) {
        gt_stream_work_wait(lane, call->start_ns, call->end_ns);
        work->deadline_ns = call->end_ns;
        if (lane->first_unwaited == work) {
            lane->first_unwaited = NULL;
        }
    }
}

static void describe_graph(struct gt_timeline *timeline, struct gt_work *work,
                           const struct gt_rec_graph *record) {
    work->graph = gt_alloc(sizeof *work->graph);
    work->graph->plan = gt_definitions_plan(timeline->trace->definitions, record->plan);
    work->graph->node_timing =
        record->node_timing < GT_NODE_TIMING_COUNT ? record->node_timing : GT_NODES_UNTIMED;
}

static void complete(struct gt_timeline *timeline, struct gt_work *work) {
    struct gt_span_resolver *settler = &timeline->settler;
    if (settler->wants_typical) {
        work->likeness =
            gt_likeness_of(work->ops, work->op_count, work->graph ? work->graph->plan : NULL,
                           &work->stream->lane->history);
    }
    if (work->timing == GT_UNTIMED_UNSAMPLED) {
        gt_work_enqueue(&work->stream->context->unsampled, work);
        timeline->unsampled++;
        settle_unsampled(timeline, work->stream->context, 0);
    } else if (!may_get_marks(work->timing)) {
        gt_span_resolve_untimed(settler, work);
    }
}

/* Of a batch too large for one entry, the rest may come after another thread's calls. */
void gt_timeline_add_operation(struct gt_timeline *timeline, const struct gt_record *record) {
    struct gt_span_resolver *settler = &timeline->settler;
    struct gt_work *work =
        settler->newest && gt_work_call(settler->newest)->id == record->numbers[0]
            ? settler->newest
            : gt_works_find(&settler->works, record->numbers[0]);
    if (!work || work->has_end_mark || work->op_count >= work->expected_ops) {
        return;
    }
    if (work->op_count) {
        struct gt_op *list = work->ops == &work->single ? NULL : work->ops;
        work->ops = gt_reserve(list, &work->op_capacity, work->op_count + 1, sizeof *list);
        work->ops[0] = work->single;
    }
    struct gt_op *op = &work->ops[work->op_count++];
    gt_operation_of(record, op);
    if (record->type == GT_REC_LAUNCH) {
        op->kernel = gt_definitions_kernel(timeline->trace->definitions, record->launch.kernel);
    }
    if (op != &work->single) {
        op->call = *gt_work_call(work);
    }
    op->stream = &work->stream->stream;
    op->is_blocking_call = work->flags & GT_WORK_BLOCKING_CALL;
    op->held_call = work->flags & GT_WORK_STARTS_IN_CALL;
    op->start_ns = op->end_ns = op->call.end_ns;
    if (record->type == GT_REC_GRAPH && work->op_count == 1) {
        describe_graph(timeline, work, &record->graph);
    }
    settler->wants_typical |=
        timeline->trace->mode == GT_MODE_SAMPLED ||
        (record->type == GT_REC_LAUNCH && timeline->trace->mode == GT_MODE_EVENTS &&
         record->launch.flags & GT_LAUNCH_DEPENDENT);
    if (work->op_count == work->expected_ops) {
        complete(timeline, work);
    }
}

static void add_node_mark(struct gt_graph_launch *graph, int64_t gpu_ns) {
    if (graph) {
        graph->marks_gpu_ns = gt_reserve(graph->marks_gpu_ns, &graph->mark_capacity,
                                         graph->mark_count + 1, sizeof gpu_ns);
        graph->marks_gpu_ns[graph->mark_count++] = gpu_ns;
    }
}

void gt_timeline_add_mark(struct gt_timeline *timeline, const struct gt_rec_mark *mark) {
    struct gt_work *work = gt_works_find(&timeline->settler.works, mark->call);
    if (!work || work->has_end_mark || !may_get_marks(work->timing)) {
        return;
    }
    if (mark->role == GT_MARK_NODE) {
        add_node_mark(work->graph, gt_time_of(mark->gpu_ns));
    }
    if (mark->role == GT_MARK_START || mark->role == GT_MARK_START_ONLY) {
        work->has_start_mark = true;
        work->start_mark_gpu_ns = gt_time_of(mark->gpu_ns);
    }
    if (mark->role == GT_MARK_END || mark->role == GT_MARK_START_ONLY) {
        struct gt_context_entry *context = work->stream->context;
        gt_work_prefetch(work->next);
        work->has_end_mark = true;
        work->gaps_at_mark = timeline->gaps;
        work->end_mark_gpu_ns = gt_time_of(mark->gpu_ns);
        gt_work_enqueue(&context->marked, work);
        settle_marked(timeline, context, false);
    }
}

static void add_signal(struct gt_timeline *timeline, const struct gt_rec_signal *record,
                       const struct gt_call *call) {
    struct signal *signal = gt_item_for(&timeline->signals, record->event, sizeof *signal);
    *signal = (struct signal){lane_of(timeline, record->stream), call->start_ns};
}

static void add_sync(struct gt_timeline *timeline, const struct gt_rec_sync *sync,
                     const struct gt_call *call) {
    if (sync->stream) {
        gt_stream_work_wait(lane_of(timeline, sync->stream), call->start_ns, call->end_ns);
    } else if (sync->context) {
        gt_stream_work_wait_context(
            gt_definitions_context(timeline->trace->definitions, sync->context), call->start_ns,
            call->end_ns);
    } else {
        const struct signal *signal = gt_idmap_get(&timeline->signals, sync->event);
        if (signal && signal->queued_ns <= call->start_ns) {
            gt_stream_work_wait(signal->lane, signal->queued_ns, call->end_ns);
        }
    }
}

static void add_detail(struct gt_timeline *timeline, const struct gt_record *record,
                       const struct gt_call *call) {
    if (record->type == GT_REC_SIGNAL) {
        add_signal(timeline, &record->signal, call);
    } else if (record->type == GT_REC_SYNC) {
        add_sync(timeline, &record->sync, call);
    } else if (record->type == GT_REC_LIFE && record->life.object == GT_OBJECT_EVENT) {
        free(gt_idmap_take(&timeline->signals, record->life.handle));
    }
}

void gt_timeline_add_other(struct gt_timeline *timeline, const struct gt_record *record,
                           const struct gt_call *call) {
    if (record->type == GT_REC_ANCHOR) {
        struct gt_context_entry *context =
            gt_definitions_context(timeline->trace->definitions, record->anchor.context);
        gt_clock_add(&context->clock, &record->anchor);
        settle_marked(timeline, context, false);
    } else if (record->type == GT_REC_GAP) {
        timeline->gaps++;
    } else if (follows(call, record->numbers[0])) {
        add_detail(timeline, record, call);
    }
}

/* Work without a mark is over all the same if a call waited for it or later work finished. What
 * lies behind unfinished work has not run, so no time is inferred for it. */
static struct gt_stream_end close_lane(struct gt_timeline *timeline, struct gt_stream_work *lane) {
    struct gt_stream_end end = {.stream = &lane->stream->stream};
    for (struct gt_work *work = lane->first, *next; work; work = next) {
        next = work->next;
        if (gt_work_is_over(work) || (work->timing != GT_TIMED && !end.open_count)) {
            gt_span_resolve_untimed(&timeline->settler, work);
            continue;
        }
        if (!end.open_count && work->op_count) {
            end.open = work->ops[0];
            end.open.quality = GT_UNFINISHED;
        }
        end.open_count += work->op_count;
        gt_span_resolve_unfinished(&timeline->settler, work);
    }
    if (lane->unknown.count &&
        (!end.open_count || lane->unknown.first.call.end_ns < end.open.call.end_ns)) {
        end.open = lane->unknown.first;
    }
    end.open_count += lane->unknown.count;
    end.has_open = end.open_count > 0;
    end.has_finished = lane->has_finished;
    end.finished = lane->finished;
    return end;
}

static int by_stream(const void *a, const void *b) {
    return gt_order(((const struct gt_stream_end *)a)->stream->number,
                    ((const struct gt_stream_end *)b)->stream->number);
}

void gt_timeline_finish(struct gt_timeline *timeline) {
    struct gt_trace *trace = timeline->trace;
    size_t capacity = 0;
    for (struct gt_stream_work *lane = timeline->newest_lane; lane; lane = lane->older) {
        settle_marked(timeline, lane->stream->context, true);
    }
    while (timeline->newest_lane) {
        struct gt_stream_work *lane = timeline->newest_lane;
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
    gt_span_resolver_finish(&timeline->settler);
    gt_idmap_clear(&timeline->signals, free);
    free(timeline);
}
