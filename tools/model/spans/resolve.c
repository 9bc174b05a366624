#include "tools/model/spans/resolve.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/spans/late_stamp.h"

void gt_span_resolver_begin(struct gt_span_resolver *resolver, struct gt_trace *trace,
                            const struct gt_visitor *visitor) {
    resolver->trace = trace;
    resolver->visitor = visitor;
    resolver->batches = (struct gt_batches){.trace = trace, .visitor = visitor};
    resolver->graph_runs =
        (struct gt_graph_runs){.trace = trace, .visitor = visitor, .typical = &resolver->typical};
    if (visitor->infers_spans && visitor->op) {
        resolver->inferred_spans = gt_inferred_spans_new(trace->definitions, visitor);
    }
}

/* Counts the operation under its quality, and passes it to the visitor. */
static inline void emit(struct gt_span_resolver *resolver, struct gt_op *op,
                        enum gt_quality quality) {
    op->quality = quality;
    resolver->trace->ops_by_quality[quality] += gt_op_runs(op);
    if (resolver->visitor->op) {
        resolver->visitor->op(resolver->visitor->user, op);
    }
}

static void recycle(struct gt_span_resolver *resolver, struct gt_work *work) {
    if (resolver->newest == work) {
        resolver->newest = NULL;
    }
    if (work->turn) {
        gt_inferred_spans_resolve(resolver->inferred_spans, work);
    }
    gt_stream_work_remove(work->stream->pending, work);
    gt_works_recycle(&resolver->works, work);
}

/* If a graph launch ran work that its plan does not list, counts the launch in the trace's
 * `conditional_graphs` or `opaque_graphs`. */
static void note_unlisted_nodes(struct gt_span_resolver *resolver, const struct gt_plan *plan) {
    resolver->trace->conditional_graphs += plan && plan->flags & GT_PLAN_CONDITIONAL;
    resolver->trace->opaque_graphs +=
        !plan || plan->flags & GT_PLAN_INCOMPLETE || plan->count != plan->expected_nodes;
}

/* If the work is a graph launch whose nodes can be given times, marks it so. Call it before the
 * launch is emitted. */
static inline void itemize_if_graph(struct gt_work *work) {
    const struct gt_graph_launch *graph = work->graph;
    work->ops->is_itemized = graph && graph->plan && graph->node_timing != GT_NODES_NOT_ASKED &&
                             work->op_count == 1 && gt_plan_is_estimable(graph->plan);
}

/* Recycles work whose operations have been emitted. A graph launch that comes here was not timed
 * node by node. Unless its nodes get estimates, it is counted in its plan's `whole_launches`, for
 * gt_span_resolver_finish to report. */
static inline void count_graph_and_recycle(struct gt_span_resolver *resolver,
                                           struct gt_work *work) {
    struct gt_plan *plan = work->graph ? work->graph->plan : NULL;
    if (work->runs_collectives) {
        gt_batches_resolve(&resolver->batches, work, NULL,
                           gt_op_has_span(work->ops) || gt_work_is_over(work));
    }
    if (work->graph) {
        note_unlisted_nodes(resolver, plan);
        resolver->trace->whole_graphs_by_cause[work->graph->node_timing]++;
    }
    if (plan && work->ops->is_itemized) {
        gt_graph_runs_add(&resolver->graph_runs, plan, work->ops, work->saved);
    } else if (plan) {
        if (!plan->whole_launches++) {
            plan->next_launched = resolver->first_launched;
            resolver->first_launched = plan;
        }
        plan->call = *gt_work_call(work);
        plan->stream = &work->stream->stream;
    }
    recycle(resolver, work);
}

/* Returns the time from the start of a batch to the end of `op`, when `whole_ns` is split among the
 * batch's operations by weight. An operation's weight is its bytes plus one, and `total` is the sum
 * of the weights. `*done` is the weight of the earlier operations; the weight of `op` is added to
 * it. */
static uint64_t share_up_to(const struct gt_op *op, double *done, double total, uint64_t whole_ns) {
    *done += (double)op->bytes + 1;
    return *done >= total ? whole_ns : (uint64_t)((double)whole_ns * (*done / total));
}

static double total_weight(const struct gt_work *work) {
    double total = 0;
    for (size_t i = 0; i < work->op_count; i++) {
        total += (double)work->ops[i].bytes + 1;
    }
    return total;
}

bool gt_work_is_over(const struct gt_work *work) {
    return work->deadline_ns || work->has_end_mark || (work->saved && work->saved->is_over) ||
           gt_stream_work_has_passed(work->stream->pending, work);
}

/* Returns the work's likeness. Work from before `tracks_durations` was set has none yet, and gets
 * one without its stream's history. */
static const struct gt_likeness *likeness_of(struct gt_work *work) {
    if (!work->likeness.keys[0]) {
        work->likeness = gt_likeness_of(work->ops, work->op_count,
                                        work->graph ? work->graph->plan : NULL, &(uint64_t){0});
    }
    return &work->likeness;
}

static void resolve_shared(struct gt_span_resolver *resolver, struct gt_work *work,
                           struct gt_span whole);

/* Emits the work's operations as GT_INFERRED or GT_UNTIMED. `over` says that the work is known to
 * have finished. */
static void resolve_without_span(struct gt_span_resolver *resolver, struct gt_work *work,
                                 bool over) {
    /* A saved part may end in the middle of a chain, before the chain's end mark. */
    if (gt_saved_work_has_span(work->saved)) {
        struct gt_span span = {0};
        gt_saved_work_apply(work->saved, work->ops, &span);
        resolve_shared(resolver, work, span);
        return;
    }
    uint64_t typical_ns = work->saved ? work->saved->inferred_ns
                          : resolver->typical.kinds.count
                              ? gt_typical_ns(&resolver->typical, likeness_of(work))
                              : 0;
    double total = total_weight(work);
    double done = 0;
    uint64_t assigned_ns = 0;
    itemize_if_graph(work);
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        op->inferred_ns = share_up_to(op, &done, total, typical_ns) - assigned_ns;
        assigned_ns += op->inferred_ns;
        op->is_replayed = work->timing == GT_UNTIMED_REPLAYED;
        op->quality = typical_ns ? GT_INFERRED : GT_UNTIMED;
        if (work->turn) {
            resolver->trace->ops_by_quality[op->quality]++;
            gt_inferred_spans_hold(resolver->inferred_spans, work, op);
        } else {
            emit(resolver, op, op->quality);
        }
        /* The stream may keep a copy of `op` for its gt_stream_end. That copy is GT_UNTIMED even if
         * a duration was inferred. */
        op->quality = GT_UNTIMED;
        if (over) {
            gt_stream_work_note_finished(work->stream->pending, op);
        } else {
            gt_stream_work_note_untimed(work->stream->pending, work, op);
        }
    }
    uint64_t *by_cause =
        typical_ns ? resolver->trace->inferred_by_cause : resolver->trace->untimed_by_cause;
    by_cause[work->timing] += work->op_count;
    count_graph_and_recycle(resolver, work);
}

static bool is_unmarked_chain_member(const struct gt_work *work) {
    return work && work->timing == GT_UNTIMED_CHAIN && !work->has_end_mark;
}

/* Resolves the chain directly before `work`, if there is one that never got an end mark. */
static void resolve_unended_chain(struct gt_span_resolver *resolver, const struct gt_work *work) {
    while (is_unmarked_chain_member(work->previous)) {
        resolve_without_span(resolver, work->previous, true);
    }
}

void gt_span_resolve_untimed(struct gt_span_resolver *resolver, struct gt_work *work) {
    /* Marks arrive in order, so after a later one, a chain before this work will get none. */
    if (work->stream->pending->last_marked_call > gt_work_call(work)->id) {
        resolve_unended_chain(resolver, work);
    }
    resolve_without_span(resolver, work, gt_work_is_over(work));
}

void gt_span_resolve_unfinished(struct gt_span_resolver *resolver, struct gt_work *work) {
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        emit(resolver, op, GT_UNFINISHED);
    }
    count_graph_and_recycle(resolver, work);
}

static inline bool is_at_floor(const struct gt_work *work, struct gt_span span) {
    return span.end_ns - span.start_ns <= work->stream->context->events.constants.floor_ns;
}

static inline void emit_with_span(struct gt_span_resolver *resolver, const struct gt_work *work,
                                  struct gt_op *op, struct gt_span span, enum gt_quality quality) {
    op->start_ns = (uint64_t)span.start_ns;
    op->end_ns = (uint64_t)span.end_ns;
    op->is_at_floor = is_at_floor(work, span);
    resolver->trace->modelled_copies += span.is_modelled && !span.doubtful;
    emit(resolver, op, span.doubtful || span.is_modelled ? GT_ESTIMATED : quality);
    gt_stream_work_note_finished(work->stream->pending, op);
}

/* Divides a span among the work's operations, back to back, and emits them as GT_GROUPED. */
static void resolve_shared(struct gt_span_resolver *resolver, struct gt_work *work,
                           struct gt_span whole) {
    double total = total_weight(work);
    double done = 0;
    struct gt_span part = {.end_ns = whole.start_ns, .doubtful = whole.doubtful};
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        part.start_ns = part.end_ns;
        part.end_ns =
            whole.start_ns +
            (int64_t)share_up_to(op, &done, total, (uint64_t)(whole.end_ns - whole.start_ns));
        emit_with_span(resolver, work, op, part, GT_GROUPED);
    }
    count_graph_and_recycle(resolver, work);
}

/* If `op` is a kernel, adds it to the trace's `kernels` totals. From those, reports judge how large
 * the calibrated corrections are beside the kernels' own time. */
static inline void note_correction(struct gt_span_resolver *resolver, const struct gt_work *work,
                                   const struct gt_op *op, struct gt_span span) {
    if (op->kind == GT_OP_KERNEL) {
        resolver->trace->kernels.count++;
        const struct gt_context_entry *context = work->stream->context;
        if (context->context.device->vendor == GT_VENDOR_CUDA && !work->end_is_stamp &&
            !work->graph && !(work->flags & GT_WORK_STARTS_IN_CALL)) {
            bool was_idle = span.correction_ns == context->events.constants.idle_ns;
            resolver->trace->kernels.gatable += was_idle;
            resolver->trace->kernels.stampable += !was_idle && context->stamps.constants.measured;
        }
        resolver->trace->kernels.total_ns += (double)(span.end_ns - span.start_ns);
        resolver->trace->kernels.corrections_ns += (double)span.correction_ns;
    }
}

static const struct gt_mark_timing *timing_of(const struct gt_work *work, bool is_stamp) {
    return is_stamp ? &work->stream->context->stamps : &work->stream->context->events;
}

/* Widens a launch's span to take in those of its nodes. They may come from different kinds of mark,
 * whose clocks differ a little, and viewers need them to nest. */
static struct gt_span enclose(struct gt_span whole, const struct gt_span *spans, size_t count) {
    for (const struct gt_span *span = spans; span < spans + count; span++) {
        whole.start_ns = span->start_ns < whole.start_ns ? span->start_ns : whole.start_ns;
        whole.end_ns = span->end_ns > whole.end_ns ? span->end_ns : whole.end_ns;
    }
    return whole;
}

/* Emits each node of a graph launch with a span from its own two marks. The launch itself has the
 * span `whole`. It is emitted too if it is a sample, like the graph's other launches, but not if
 * every launch was to be timed node by node. */
__attribute__((noinline)) static void resolve_nodes(struct gt_span_resolver *resolver,
                                                    struct gt_work *work, struct gt_span whole,
                                                    const struct gt_readings *readings) {
    const struct gt_mark_timing *timing = timing_of(work, work->graph->has_stamps);
    struct gt_plan *plan = work->graph->plan;
    const int64_t *marks_gpu_ns = work->graph->marks_gpu_ns;
    struct gt_op *launch = &work->single;
    struct gt_span *spans = resolver->node_spans = gt_reserve(
        resolver->node_spans, &resolver->node_span_capacity, plan->count + 1, sizeof *spans);
    for (size_t i = 0; i < plan->count; i++) {
        const struct gt_node *node = &plan->nodes[i];
        spans[i] = gt_estimate_node(
            readings, gt_clock_to_host(&timing->clock, marks_gpu_ns[node->start_mark]),
            gt_clock_to_host(&timing->clock, marks_gpu_ns[node->end_mark]), node->starts_beside,
            &timing->constants);
    }
    launch->is_itemized = work->graph->node_timing == GT_NODES_SAMPLED;
    whole = launch->is_itemized ? enclose(whole, spans, plan->count) : whole;
    launch->start_ns = (uint64_t)whole.start_ns;
    launch->end_ns = (uint64_t)whole.end_ns;
    if (gt_plan_is_estimable(plan)) {
        gt_graph_runs_add_sample(&resolver->graph_runs, plan, launch, spans, work->saved);
    }
    if (launch->is_itemized) {
        resolver->trace->sampled_nodes += plan->count;
        emit_with_span(resolver, work, launch, whole, GT_MEASURED);
    } else {
        launch->quality = GT_MEASURED;
        gt_stream_work_note_finished(work->stream->pending, launch);
    }
    for (size_t i = 0; i < plan->count; i++) {
        struct gt_op op = gt_definitions_node_op(resolver->trace->definitions, plan->nodes[i].op,
                                                 gt_work_call(work), &work->stream->stream);
        op.start_ns = (uint64_t)spans[i].start_ns;
        op.end_ns = (uint64_t)spans[i].end_ns;
        op.is_at_floor = is_at_floor(work, spans[i]);
        op.is_within_launch = launch->is_itemized;
        op.mode = launch->mode;
        op.is_apart = launch->is_apart;
        if (!work->graph->has_stamps) {
            note_correction(resolver, work, &op, spans[i]);
        }
        emit(resolver, &op, spans[i].doubtful ? GT_ESTIMATED : GT_MEASURED);
    }
    if (work->runs_collectives) {
        gt_batches_resolve(&resolver->batches, work, spans, true);
    }
    note_unlisted_nodes(resolver, plan);
    recycle(resolver, work);
}

/* Sets `resolver->weights` to the duration of each chain member when it was timed alone. A member
 * that was never timed gets the mean of the others. Returns the sum of the weights. */
static double weigh_chain(struct gt_span_resolver *resolver, const struct gt_work *first,
                          size_t length) {
    double known_total = 0;
    size_t known = 0;
    double *weights = resolver->weights =
        gt_reserve(resolver->weights, &resolver->weight_capacity, length, sizeof *weights);
    for (size_t i = 0; i < length; i++, first = first->next) {
        weights[i] = (double)gt_typical_ns(&resolver->typical, &first->likeness);
        known_total += weights[i];
        known += weights[i] > 0;
    }
    double mean = known ? known_total / (double)known : 1;
    for (size_t i = 0; i < length; i++) {
        weights[i] = weights[i] > 0 ? weights[i] : mean;
    }
    return mean * (double)length;
}

/* Returns the earliest time at which a chain member's launch could have reached the GPU, clamped to
 * the chain's span. */
static int64_t earliest_start(const struct gt_work *work, struct gt_span chain) {
    const struct gt_constants *constants = &work->stream->context->events.constants;
    int64_t delay_ns = constants->idle_ns - constants->lag_ns;
    int64_t ready_ns = (int64_t)gt_work_call(work)->end_ns + (delay_ns > 0 ? delay_ns : 0);
    return ready_ns < chain.start_ns ? chain.start_ns
           : ready_ns > chain.end_ns ? chain.end_ns
                                     : ready_ns;
}

/* Divides a chain's span among its `length` members, which start at `first`. The members run one
 * after another, with durations in proportion to their weights. No member starts before its launch
 * could have reached the GPU, so time that the stream spent waiting for the host goes to no
 * member. */
__attribute__((noinline)) static void resolve_chain(struct gt_span_resolver *resolver,
                                                    struct gt_work *first, size_t length,
                                                    struct gt_span chain) {
    /* `scale` is nanoseconds for each unit of weight. It is lowered until, for each member, that
     * member and all later ones fit between the member's earliest start and the chain's end. */
    double remaining_weight = weigh_chain(resolver, first, length);
    double scale = (double)(chain.end_ns - chain.start_ns) / remaining_weight;
    const struct gt_work *member = first;
    for (size_t i = 0; i < length; i++, member = member->next) {
        double room_ns = (double)(chain.end_ns - earliest_start(member, chain));
        if (i > 0 && room_ns < scale * remaining_weight) {
            scale = room_ns / remaining_weight;
        }
        remaining_weight -= resolver->weights[i];
    }
    struct gt_span span = {.end_ns = chain.start_ns, .doubtful = chain.doubtful};
    for (size_t i = 0; i < length; i++) {
        struct gt_work *next = first->next;
        int64_t earliest_ns = i ? earliest_start(first, chain) : chain.start_ns;
        span.start_ns = span.end_ns > earliest_ns ? span.end_ns : earliest_ns;
        span.end_ns = span.start_ns + (int64_t)(scale * resolver->weights[i]);
        if (i + 1 == length || span.end_ns > chain.end_ns) {
            span.end_ns = chain.end_ns;
        }
        /* If the GPU's clock is badly aligned with the host's, the whole chain may seem to end
         * before this member was launched. The member then gets the shortest possible span. */
        int64_t called_ns = (int64_t)gt_work_call(first)->start_ns;
        if (span.start_ns < called_ns || span.start_ns > span.end_ns) {
            span.start_ns = span.start_ns > called_ns ? span.start_ns : called_ns;
            span.end_ns = span.start_ns + first->stream->context->events.constants.floor_ns;
            span.doubtful = true;
        }
        if (gt_saved_work_has_span(first->saved)) {
            gt_saved_work_apply(first->saved, first->ops, &span);
        }
        resolver->trace->chained_ops += span.doubtful ? 0 : first->op_count;
        resolve_shared(resolver, first, span);
        first = next;
    }
}

/* Collects the readings around the work from `first` to `last`, converted to the host's clock. For
 * a chain, `first` and `last` are its two ends; otherwise they are the same work. */
static struct gt_readings readings_of(const struct gt_work *first, const struct gt_work *last) {
    const struct gt_mark_timing *start = timing_of(first, first->start_is_stamp);
    const struct gt_mark_timing *end = timing_of(last, last->end_is_stamp);
    const struct gt_constants *events = &timing_of(last, false)->constants;
    const struct gt_clock *clock = &end->clock;
    const struct gt_stream_work *pending = last->stream->pending;
    return (struct gt_readings){
        .flags = first->flags | last->flags,
        .is_copy = gt_work_is_copy(last),
        .blurred = gt_clock_is_blurred(clock),
        .call_start_ns = (int64_t)gt_work_call(first)->start_ns,
        .call_end_ns = (int64_t)gt_work_call(first)->end_ns,
        .last_call_end_ns = (int64_t)gt_work_call(last)->end_ns,
        .stall_ns = gt_time_of(last->stall_ns),
        .previous_mark_ns = pending->last_mark_ns ? gt_mark_as_other_kind(pending->last_mark_ns,
                                                                          events, &end->constants)
                                                  : 0,
        .start_mark_ns =
            first->has_start_mark
                ? gt_mark_as_other_kind(gt_clock_to_host(&start->clock, first->start_mark_gpu_ns),
                                        &start->constants, &end->constants)
                : 0,
        .end_mark_ns = gt_clock_to_host(clock, last->end_mark_gpu_ns),
        .previous_end_ns = pending->last_end_ns,
        .deadline_ns = (int64_t)last->deadline_ns,
    };
}

/* Resolves measured work that is not a chain. A graph launch is resolved node by node if its plan
 * and all its node marks are present. */
static void resolve_unchained(struct gt_span_resolver *resolver, struct gt_work *work,
                              struct gt_span span, const struct gt_readings *readings) {
    struct gt_graph_launch *graph = work->graph;
    bool has_nodes =
        graph && graph->plan &&
        (graph->node_timing == GT_NODES_TIMED || graph->node_timing == GT_NODES_SAMPLED) &&
        timing_of(work, graph->has_stamps)->clock.count &&
        work->gaps_at_call == work->gaps_at_mark && gt_plan_fits(graph->plan, graph->mark_count);
    if ((!has_nodes || graph->node_timing == GT_NODES_SAMPLED) &&
        (resolver->tracks_durations || gt_typical_wants(&resolver->typical, work->ops))) {
        resolver->trace->outlying_samples +=
            gt_typical_add(&resolver->typical, likeness_of(work),
                           (uint64_t)(span.end_ns - span.start_ns), span.doubtful);
    }
    if (has_nodes) {
        resolve_nodes(resolver, work, span, readings);
        return;
    }
    if (work->op_count != 1 || (work->saved && work->saved->quality == GT_GROUPED)) {
        resolve_shared(resolver, work, span);
        return;
    }
    note_correction(resolver, work, work->ops, span);
    itemize_if_graph(work);
    emit_with_span(resolver, work, work->ops, span, GT_MEASURED);
    count_graph_and_recycle(resolver, work);
}

/* Estimates one span for the `length` pieces of work from `first` to `last`, and resolves them.
 * Returns false, and resolves nothing, if the context has no anchor or the work's start is
 * unknown. */
static bool resolve_measured(struct gt_span_resolver *resolver, struct gt_work *first,
                             struct gt_work *last, size_t length) {
    const struct gt_mark_timing *timing = timing_of(last, last->end_is_stamp);
    struct gt_stream_work *pending = last->stream->pending;
    if (!timing->clock.count ||
        (first->has_start_mark && !timing_of(first, first->start_is_stamp)->clock.count)) {
        return false;
    }
    struct gt_readings readings = readings_of(first, last);
    /* The start is unknown if the chain's first member is missing, or if data frames were lost
     * between the chain's calls. Work without a start mark also needs the stream's previous end
     * mark. If data frames were lost since that mark, they may have held a later one, so the start
     * is unknown then too. */
    uint64_t gaps = last->gaps_at_call + last->gaps_at_mark;
    bool has_all_members =
        !(first->flags & GT_WORK_JOINS_CHAIN) && first->gaps_at_call == last->gaps_at_call;
    bool start_is_known = has_all_members && (first->has_start_mark || pending->gaps == gaps);
    pending->gaps = gaps;
    int64_t mark_ns = gt_mark_as_other_kind(readings.end_mark_ns, &timing->constants,
                                            &timing_of(last, false)->constants);
    if (mark_ns > pending->last_mark_ns) {
        pending->last_mark_ns = mark_ns;
    }
    if (last->saved ? !gt_saved_work_has_span(last->saved) : !start_is_known) {
        return false;
    }
    struct gt_span span =
        readings.is_copy && length == 1
            ? gt_copies_estimate(&resolver->copies, last, &readings, &timing->constants)
            : gt_estimate_span(&readings, &timing->constants);
    if (span.is_guess) {
        readings.typical_ns =
            gt_time_of(gt_typical_sound_ns(&resolver->typical, likeness_of(last)));
        readings.has_run_before = gt_typical_ns(&resolver->typical, likeness_of(last)) > 0;
        span = gt_estimate_span(&readings, &timing->constants);
    }
    if (last->end_is_stamp && length == 1) {
        span = gt_late_stamp_correct(last, span, &resolver->typical);
    }
    if (last->saved && length == 1) {
        gt_saved_work_apply(last->saved, last->ops, &span);
    }
    pending->last_end_ns = gt_time_of((uint64_t)span.end_ns);
    resolver->trace->uncalibrated |= !timing->constants.measured;
    if (length > 1) {
        resolve_chain(resolver, first, length, span);
    } else {
        resolve_unchained(resolver, last, span, &readings);
    }
    return true;
}

void gt_span_resolve_marked(struct gt_span_resolver *resolver, struct gt_work *work) {
    struct gt_work *first = work;
    size_t length = 1;
    for (; first->flags & GT_WORK_JOINS_CHAIN && is_unmarked_chain_member(first->previous);
         length++) {
        first = first->previous;
    }
    resolve_unended_chain(resolver, first);
    work->stream->pending->last_marked_call = gt_work_call(work)->id;
    if (resolve_measured(resolver, first, work, length)) {
        return;
    }
    while (length--) {
        struct gt_work *next = first->next;
        first->timing = GT_TIMED; /* so that it is counted as work whose readings are missing */
        resolve_without_span(resolver, first, true);
        first = next;
    }
}

void gt_span_resolver_flush_graphs(struct gt_span_resolver *resolver) {
    gt_graph_runs_flush(&resolver->graph_runs);
    for (struct gt_plan *plan = resolver->first_launched; plan; plan = plan->next_launched) {
        for (size_t i = 0; i < plan->count; i++) {
            struct gt_op op = gt_definitions_node_op(resolver->trace->definitions,
                                                     plan->nodes[i].op, &plan->call, plan->stream);
            op.start_ns = op.end_ns = plan->call.end_ns;
            op.repeats = plan->whole_launches;
            emit(resolver, &op, GT_IN_GRAPH);
        }
        plan->whole_launches = 0;
    }
    resolver->first_launched = NULL;
}

void gt_span_resolver_finish(struct gt_span_resolver *resolver) {
    if (resolver->inferred_spans) {
        gt_inferred_spans_finish(resolver->inferred_spans);
    }
    gt_span_resolver_flush_graphs(resolver);
    gt_graph_runs_finish(&resolver->graph_runs);
    gt_batches_finish(&resolver->batches);
    gt_works_free(&resolver->works);
    gt_copies_free(&resolver->copies);
    gt_typical_free(&resolver->typical);
    free(resolver->weights);
    free(resolver->node_spans);
}
