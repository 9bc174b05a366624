#include "tools/model/spans/timeline.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/modes.h"
#include "tools/model/spans/flush.h"
#include "tools/model/spans/late_stamp.h"
#include "tools/model/spans/operation.h"
#include "tools/model/spans/resolve.h"

enum {
    /* The most pieces of untimed work that may wait in all contexts' queues together. Without a
     * limit, a stream that is stuck would keep the other streams' work in memory. */
    MOST_UNTIMED = 1 << 17,
    /* Each context may keep this many pieces even when MOST_UNTIMED is exceeded, so that the work
     * left waiting in an idle context does not take all the room. */
    UNTIMED_KEPT_PER_CONTEXT = MOST_UNTIMED / 16,
    COPY_WAIT_NS = 100 * 1000 * 1000,
    /* By this long after a stamp, the library has read the marks that came just after it. */
    NEIGHBOUR_WAIT_NS = 10 * 1000 * 1000,
    STAMP_ANCHOR_WAIT_NS = 2000 * 1000 * 1000,
};

/* Where and when the program last recorded one of its own events: the stream, and the start of the
 * call. */
struct signal {
    struct gt_stream_work *pending;
    uint64_t queued_ns;
};

struct gt_timeline {
    struct gt_trace *trace;
    struct gt_span_resolver resolver;
    struct gt_idmap signals;              /* struct signal, by the event's handle */
    struct gt_stream_work *newest_stream; /* head of the list of all streams, linked by `older` */
    uint64_t gaps;       /* GAP records so far; each stands for missing data frames */
    size_t end_capacity; /* of the trace's `stream_ends` */
    size_t untimed;      /* total length of all contexts' `untimed` queues */
};

struct gt_timeline *gt_timeline_new(struct gt_trace *trace, const struct gt_visitor *visitor) {
    struct gt_timeline *timeline = gt_alloc(sizeof *timeline);
    timeline->trace = trace;
    gt_span_resolver_begin(&timeline->resolver, trace, visitor);
    return timeline;
}

struct gt_batches *gt_timeline_batches(struct gt_timeline *timeline) {
    return &timeline->resolver.batches;
}

static inline struct gt_stream_work *pending_of(struct gt_timeline *timeline, uint64_t stream_id) {
    struct gt_stream_entry *stream = gt_definitions_stream(timeline->trace->definitions, stream_id);
    if (!stream->pending) {
        stream->pending = gt_alloc(sizeof *stream->pending);
        stream->pending->stream = stream;
        stream->pending->older = timeline->newest_stream;
        timeline->newest_stream = stream->pending;
    }
    return stream->pending;
}

/* Resolves untimed work from the front of the context's queue. `before_call` is the id of the
 * call whose timed work has just been resolved, or 0. Only work from earlier calls is resolved, so
 * that its duration is inferred from samples on both sides of it. Work also waits until similar
 * work has been timed, since another stream may be slower to deliver its samples. Over the memory
 * limit, work is resolved without waiting for either. */
static void resolve_untimed(struct gt_timeline *timeline, struct gt_context_entry *context,
                            uint64_t before_call) {
    struct gt_work *work;
    while ((work = context->untimed.first)) {
        bool over_limit =
            timeline->untimed > MOST_UNTIMED && context->untimed.count > UNTIMED_KEPT_PER_CONTEXT;
        bool can_infer = gt_work_call(work)->id < before_call &&
                         gt_typical_ns(&timeline->resolver.typical, &work->likeness);
        if (!over_limit && !can_infer) {
            return;
        }
        timeline->untimed--;
        gt_span_resolve_untimed(&timeline->resolver, gt_work_dequeue(&context->untimed));
    }
}

/* Returns whether the library has surely read the marks before `gpu_ns` on all streams and in all
 * contexts, which a copy needs to find its turn. It reads them all at least once between two of
 * its periodic anchors. */
static bool is_long_past(const struct gt_clock *events, int64_t gpu_ns) {
    return events->count > 1 && gpu_ns <= events->points[events->count - 2].gpu_ns &&
           gpu_ns + COPY_WAIT_NS <= events->points[events->count - 1].gpu_ns;
}

/* Returns whether anchors have arrived from after the work's marks. The stamps' anchors can stop
 * for good, so work waits for one only until an event's anchor from much later has arrived. */
static inline bool is_covered(const struct gt_context_entry *context, const struct gt_work *work) {
    const struct gt_clock *events = &context->events.clock;
    const struct gt_clock *stamps = &context->stamps.clock;
    if (!work->end_is_stamp && !gt_clock_covers(events, work->end_mark_gpu_ns)) {
        return false;
    }
    if (gt_work_is_copy(work) && !work->end_is_stamp &&
        !is_long_past(events, work->end_mark_gpu_ns)) {
        return false;
    }
    if (!work->last_stamp_gpu_ns) {
        return true;
    }
    bool has_anchor = gt_clock_covers(stamps, work->last_stamp_gpu_ns);
    if (has_anchor && !gt_late_stamp_is_possible(work)) {
        return true;
    }
    int64_t stamp_ns = stamps->count ? gt_clock_to_host(stamps, work->last_stamp_gpu_ns)
                                     : (int64_t)gt_work_call(work)->end_ns;
    return events->count && gt_clock_to_host(events, events->points[events->count - 1].gpu_ns) >
                                stamp_ns + (has_anchor ? NEIGHBOUR_WAIT_NS : STAMP_ANCHOR_WAIT_NS);
}

/* Resolves the context's marked work whose end marks the anchors already cover, or all its marked
 * work if `all` is set. */
static inline void resolve_marked(struct gt_timeline *timeline, struct gt_context_entry *context,
                                  bool all) {
    struct gt_work *work;
    while ((work = context->marked.first) && (all || is_covered(context, work))) {
        uint64_t call = gt_work_call(work)->id;
        /* A sample from an incident says nothing about the work before it. */
        if (work->flags & GT_WORK_IN_INCIDENT) {
            resolve_untimed(timeline, context, call);
        }
        gt_span_resolve_marked(&timeline->resolver, gt_work_dequeue(&context->marked));
        if (context->untimed.first) {
            resolve_untimed(timeline, context, call);
        }
    }
}

static bool may_get_marks(uint64_t timing) {
    return timing == GT_TIMED || timing == GT_UNTIMED_CHAIN;
}

/* Whether a record that names call `id` belongs to `call`. WORK, SIGNAL, SYNC and LIFE records come
 * directly after their call, so a mismatch means that the call's record was lost to damage. */
static bool belongs_to(const struct gt_call *call, uint64_t id) {
    return call->function && id == call->id;
}

static bool infers_spans(const struct gt_timeline *timeline) {
    return timeline->resolver.inferred_spans && !gt_trace_is_untimed(timeline->trace);
}

void gt_timeline_add_work(struct gt_timeline *timeline, const struct gt_rec_work *record,
                          const struct gt_call *call) {
    struct gt_span_resolver *resolver = &timeline->resolver;
    if (!belongs_to(call, record->call) || gt_works_find(&resolver->works, call->id)) {
        return;
    }
    struct gt_stream_work *pending = pending_of(timeline, record->stream);
    bool needs_lookup = may_get_marks(record->timing) || record->operations > 1;
    struct gt_work *work = gt_works_make(&resolver->works, call, needs_lookup);
    work->stream = pending->stream;
    work->timing = record->timing < GT_TIMING_COUNT ? (uint8_t)record->timing : GT_UNTIMED_OFF;
    work->flags = (uint16_t)record->flags;
    work->stall_ns = record->stall_ns;
    work->expected_ops = record->operations;
    work->gaps_at_call = timeline->gaps;
    work->runs_collectives = gt_batches_await(&resolver->batches, call->id);
    resolver->newest = work;
    gt_stream_work_push(pending, work);
    if (infers_spans(timeline) && work->timing != GT_UNTIMED_REPLAYED) {
        gt_inferred_spans_add_work(resolver->inferred_spans, work);
    }
    /* A call that returns only when its work is over has also waited for all earlier work on the
     * stream. */
    if (work->flags & GT_WORK_ENDS_IN_CALL) {
        gt_stream_work_wait(pending, call->start_ns, call->end_ns);
        work->deadline_ns = call->end_ns;
        if (pending->first_unwaited == work) {
            pending->first_unwaited = NULL;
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

/* Called when the work has all its operations. Work that expects a mark stays pending until that
 * arrives. Other work joins its context's `untimed` queue, unless nothing in the trace is timed. */
static void operations_complete(struct gt_timeline *timeline, struct gt_work *work) {
    struct gt_span_resolver *resolver = &timeline->resolver;
    bool is_untimed = !may_get_marks(work->timing);
    if (is_untimed && gt_trace_is_untimed(timeline->trace)) {
        gt_span_resolve_untimed(resolver, work);
        return;
    }
    resolver->tracks_durations |= is_untimed;
    if (resolver->tracks_durations) {
        work->likeness =
            gt_likeness_of(work->ops, work->op_count, work->graph ? work->graph->plan : NULL,
                           &work->stream->pending->history);
    }
    if (is_untimed) {
        gt_work_enqueue(&work->stream->context->untimed, work);
        timeline->untimed++;
        resolve_untimed(timeline, work->stream->context, 0);
    }
}

/* An operation usually belongs to the newest work. Otherwise the work is looked up by call id: a
 * batch too large for one buffer entry is split, and its remaining operations may come after
 * another thread's calls. */
void gt_timeline_add_operation(struct gt_timeline *timeline, const struct gt_record *record) {
    struct gt_span_resolver *resolver = &timeline->resolver;
    struct gt_work *work =
        resolver->newest && gt_work_call(resolver->newest)->id == record->numbers[0]
            ? resolver->newest
            : gt_works_find(&resolver->works, record->numbers[0]);
    if (!work || work->has_end_mark || work->op_count >= work->expected_ops) {
        return;
    }
    /* `single` holds only one operation, so work with more keeps them all in an allocated array. */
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
    op->has_run_before = work->saved && work->saved->has_run_before;
    op->is_communication = work->runs_collectives && op->kind != GT_OP_GRAPH;
    op->mode = work->timing == GT_UNTIMED_UNSAMPLED
                   ? GT_MODE_SAMPLED
                   : (uint8_t)gt_timing_mode_at(timeline->trace, op->call.start_ns);
    op->is_apart = timeline->trace->change_count && op->mode != GT_MODE_OFF &&
                   (op->mode == GT_MODE_SAMPLED) != (timeline->trace->mode == GT_MODE_SAMPLED);
    op->is_in_incident = work->flags & GT_WORK_IN_INCIDENT;
    op->is_blocking_call = work->flags & GT_WORK_BLOCKING_CALL;
    op->call_may_have_waited = work->flags & GT_WORK_STARTS_IN_CALL;
    op->start_ns = op->end_ns = op->call.end_ns;
    if (record->type == GT_REC_GRAPH && work->op_count == 1) {
        describe_graph(timeline, work, &record->graph);
    }
    /* Sampling and chains need the durations of similar work from the start. */
    resolver->tracks_durations |= op->mode == GT_MODE_SAMPLED ||
                                  (record->type == GT_REC_LAUNCH && op->mode == GT_MODE_EVENTS &&
                                   record->launch.flags & GT_LAUNCH_DEPENDENT);
    if (work->op_count == work->expected_ops) {
        operations_complete(timeline, work);
    }
}

static void add_node_mark(struct gt_graph_launch *graph, int64_t gpu_ns, bool is_stamp) {
    if (graph) {
        graph->has_stamps = is_stamp;
        graph->marks_gpu_ns = gt_reserve(graph->marks_gpu_ns, &graph->mark_capacity,
                                         graph->mark_count + 1, sizeof gpu_ns);
        graph->marks_gpu_ns[graph->mark_count++] = gpu_ns;
    }
}

void gt_timeline_add_mark(struct gt_timeline *timeline, const struct gt_record *record) {
    const struct gt_rec_mark *mark = &record->mark;
    bool is_stamp = record->type == GT_REC_STAMP;
    struct gt_work *work = gt_works_find(&timeline->resolver.works, mark->call);
    if (!work || work->has_end_mark || !may_get_marks(work->timing)) {
        return;
    }
    if (is_stamp && gt_time_of(mark->gpu_ns) > work->last_stamp_gpu_ns) {
        work->last_stamp_gpu_ns = gt_time_of(mark->gpu_ns);
    }
    if (mark->role == GT_MARK_NODE) {
        add_node_mark(work->graph, gt_time_of(mark->gpu_ns), is_stamp);
    }
    if (mark->role == GT_MARK_START || mark->role == GT_MARK_START_ONLY) {
        work->has_start_mark = true;
        work->start_is_stamp = is_stamp;
        work->start_mark_gpu_ns = gt_time_of(mark->gpu_ns);
    }
    /* Work with a START_ONLY mark gets no other mark, so that mark is treated as its end mark
     * too. */
    if (mark->role == GT_MARK_END || mark->role == GT_MARK_START_ONLY) {
        struct gt_context_entry *context = work->stream->context;
        gt_work_prefetch(work->next);
        work->has_end_mark = true;
        work->end_is_stamp = is_stamp;
        work->gaps_at_mark = timeline->gaps;
        work->end_mark_gpu_ns = gt_time_of(mark->gpu_ns);
        if (gt_work_is_copy(work)) {
            gt_copies_add_end(&timeline->resolver.copies, work);
        }
        gt_work_enqueue(&context->marked, work);
        resolve_marked(timeline, context, false);
    }
}

/* An event that was not recorded on one stream says nothing about any stream's work. */
static void add_signal(struct gt_timeline *timeline, const struct gt_rec_signal *record,
                       const struct gt_call *call) {
    if (!record->stream) {
        free(gt_idmap_take(&timeline->signals, record->event));
        return;
    }
    struct signal *signal = gt_item_for(&timeline->signals, record->event, sizeof *signal);
    *signal = (struct signal){pending_of(timeline, record->stream), call->start_ns};
}

/* Notes a call's wait for a stream, a whole context or an event. A wait for an event covers the
 * work that was queued on the event's stream before the event was recorded. */
static void add_sync(struct gt_timeline *timeline, const struct gt_rec_sync *sync,
                     const struct gt_call *call) {
    if (sync->stream) {
        gt_stream_work_wait(pending_of(timeline, sync->stream), call->start_ns, call->end_ns);
    } else if (sync->context) {
        gt_stream_work_wait_context(
            gt_definitions_context(timeline->trace->definitions, sync->context), call->start_ns,
            call->end_ns);
    } else {
        const struct signal *signal = gt_idmap_get(&timeline->signals, sync->event);
        if (signal && signal->queued_ns <= call->start_ns) {
            gt_stream_work_wait(signal->pending, signal->queued_ns, call->end_ns);
        }
    }
}

static void add_detail(struct gt_timeline *timeline, const struct gt_record *record,
                       const struct gt_call *call) {
    if (infers_spans(timeline)) {
        gt_inferred_spans_add_detail(timeline->resolver.inferred_spans, record, call);
    }
    if (record->type == GT_REC_SIGNAL) {
        add_signal(timeline, &record->signal, call);
    } else if (record->type == GT_REC_SYNC) {
        add_sync(timeline, &record->sync, call);
    } else if (record->type == GT_REC_LIFE && record->life.object == GT_OBJECT_EVENT) {
        free(gt_idmap_take(&timeline->signals, record->life.handle));
    }
}

/* SPAN and NODE_TIMES records come directly after their WORK record. */
static void add_saved(struct gt_work *work, const struct gt_record *record) {
    if (!work || gt_work_call(work)->id != record->numbers[0]) {
        return;
    }
    if (record->type == GT_REC_SPAN && !work->saved) {
        work->saved = gt_saved_work_new(&record->span);
    } else if (record->type == GT_REC_NODE_TIMES && work->saved) {
        gt_saved_work_add_times(work->saved, &record->node_times);
    }
}

void gt_timeline_add_other(struct gt_timeline *timeline, const struct gt_record *record,
                           const struct gt_call *call) {
    if (record->type == GT_REC_ANCHOR || record->type == GT_REC_STAMP_ANCHOR) {
        struct gt_context_entry *context =
            gt_definitions_context(timeline->trace->definitions, record->anchor.context);
        gt_clock_add(record->type == GT_REC_ANCHOR ? &context->events.clock
                                                   : &context->stamps.clock,
                     &record->anchor);
        resolve_marked(timeline, context, false);
    } else if (record->type == GT_REC_GAP) {
        timeline->gaps++;
        gt_batches_add_other(&timeline->resolver.batches, record);
    } else if (record->type == GT_REC_SPAN || record->type == GT_REC_NODE_TIMES) {
        add_saved(timeline->resolver.newest, record);
    } else if (belongs_to(call, record->numbers[0])) {
        add_detail(timeline, record, call);
    }
}

/* Resolves a stream's remaining work at the end of the trace, and returns the stream's final state.
 * Work that has no end mark still counts as finished if a call waited for it or later work
 * finished. Work queued behind unfinished work has not run, so no duration is inferred for it. */
static struct gt_stream_end close_stream(struct gt_timeline *timeline,
                                         struct gt_stream_work *pending) {
    struct gt_stream_end end = {.stream = &pending->stream->stream,
                                .due_ns = gt_flush_due_ns(&timeline->resolver, pending)};
    for (struct gt_work *work = pending->first, *next; work; work = next) {
        next = work->next;
        if (gt_work_is_over(work) || (work->timing != GT_TIMED && !end.open_count)) {
            gt_span_resolve_untimed(&timeline->resolver, work);
            continue;
        }
        if (!end.open_count && work->op_count) {
            end.open = work->ops[0];
            end.open.quality = GT_UNFINISHED;
        }
        if (!end.timed_open_ns && work->timing == GT_TIMED) {
            end.timed_open_ns = gt_work_call(work)->end_ns;
        }
        end.open_count += work->op_count;
        gt_span_resolve_unfinished(&timeline->resolver, work);
    }
    if (pending->untimed_run.count &&
        (!end.open_count || pending->untimed_run.first.call.end_ns < end.open.call.end_ns)) {
        end.open = pending->untimed_run.first;
    }
    end.open_count += pending->untimed_run.count;
    end.has_open = end.open_count > 0;
    end.has_finished = pending->has_finished;
    end.finished = pending->finished;
    return end;
}

static int by_stream(const void *a, const void *b) {
    return gt_compare(((const struct gt_stream_end *)a)->stream->number,
                      ((const struct gt_stream_end *)b)->stream->number);
}

static void add_stream_end(struct gt_timeline *timeline, struct gt_stream_end end) {
    struct gt_trace *trace = timeline->trace;
    if (end.has_finished || end.has_open) {
        trace->stream_ends = gt_reserve(trace->stream_ends, &timeline->end_capacity,
                                        trace->stream_end_count + 1, sizeof end);
        trace->stream_ends[trace->stream_end_count++] = end;
    }
}

static void sort_stream_ends(struct gt_trace *trace) {
    if (trace->stream_end_count) {
        qsort(trace->stream_ends, trace->stream_end_count, sizeof *trace->stream_ends, by_stream);
    }
}

void gt_timeline_flush(struct gt_timeline *timeline, uint64_t until_ns, bool host_waits) {
    timeline->untimed -=
        gt_flush_work(&timeline->resolver, timeline->newest_stream, until_ns, host_waits);
}

uint64_t gt_timeline_oldest_ns(const struct gt_timeline *timeline) {
    return gt_flush_oldest_ns(&timeline->resolver, timeline->newest_stream);
}

void gt_timeline_snapshot(struct gt_timeline *timeline) {
    timeline->trace->stream_end_count = 0;
    for (const struct gt_stream_work *pending = timeline->newest_stream; pending;
         pending = pending->older) {
        add_stream_end(timeline, gt_flush_stream_state(&timeline->resolver, pending));
    }
    sort_stream_ends(timeline->trace);
}

void gt_timeline_assume_finished(struct gt_timeline *timeline) {
    gt_flush_assume_finished(timeline->newest_stream, timeline->trace->last_ns);
}

void gt_timeline_recycle_definitions(struct gt_timeline *timeline) {
    gt_flush_definitions(&timeline->resolver, timeline->newest_stream);
}

void gt_timeline_finish(struct gt_timeline *timeline) {
    timeline->trace->stream_end_count = 0;
    for (struct gt_stream_work *pending = timeline->newest_stream; pending;
         pending = pending->older) {
        resolve_marked(timeline, pending->stream->context, true);
    }
    while (timeline->newest_stream) {
        struct gt_stream_work *pending = timeline->newest_stream;
        add_stream_end(timeline, close_stream(timeline, pending));
        timeline->newest_stream = pending->older;
        free(pending);
    }
    sort_stream_ends(timeline->trace);
    gt_span_resolver_finish(&timeline->resolver);
    gt_idmap_clear(&timeline->signals, free);
    free(timeline);
}
