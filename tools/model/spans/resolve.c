#include "tools/model/spans/resolve.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

static inline void hand_on(struct gt_span_resolver *settler, struct gt_op *op,
                           enum gt_quality quality) {
    op->quality = quality;
    settler->trace->ops_by_quality[quality] += gt_op_runs(op);
    if (settler->visitor->op) {
        settler->visitor->op(settler->visitor->user, op);
    }
}

static void release(struct gt_span_resolver *settler, struct gt_work *work) {
    if (settler->newest == work) {
        settler->newest = NULL;
    }
    gt_stream_work_remove(work->stream->lane, work);
    gt_works_recycle(&settler->works, work);
}

static void note_unlisted_nodes(struct gt_span_resolver *settler, const struct gt_plan *plan) {
    settler->trace->conditional_graphs += plan && plan->flags & GT_PLAN_CONDITIONAL;
    settler->trace->opaque_graphs +=
        !plan || plan->flags & GT_PLAN_INCOMPLETE || plan->count != plan->expected_nodes;
}

/* For work whose own operations were handed on. A graph's nodes then count without times. */
static inline void release_whole(struct gt_span_resolver *settler, struct gt_work *work) {
    struct gt_plan *plan = work->graph ? work->graph->plan : NULL;
    if (work->graph) {
        note_unlisted_nodes(settler, plan);
        settler->trace->whole_graphs_by_cause[work->graph->node_timing]++;
    }
    if (plan) {
        if (!plan->whole_launches++) {
            plan->next_launched = settler->first_launched;
            settler->first_launched = plan;
        }
        plan->call = *gt_work_call(work);
        plan->stream = &work->stream->stream;
    }
    release(settler, work);
}

/* Several operations share a time by their bytes. Returns the part that is over with this one. */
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
    return work->deadline_ns || work->has_end_mark ||
           gt_stream_work_has_passed(work->stream->lane, work);
}

static void release_untimed(struct gt_span_resolver *settler, struct gt_work *work, bool over) {
    bool by_choice = work->timing == GT_UNTIMED_UNSAMPLED || work->timing == GT_UNTIMED_CHAIN;
    uint64_t typical_ns = by_choice ? gt_typical_ns(&settler->typical, &work->likeness) : 0;
    double total = total_weight(work);
    double done = 0;
    uint64_t given_ns = 0;
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        op->inferred_ns = share_up_to(op, &done, total, typical_ns) - given_ns;
        given_ns += op->inferred_ns;
        op->is_replayed = work->timing == GT_UNTIMED_REPLAYED;
        hand_on(settler, op, typical_ns ? GT_INFERRED : GT_UNTIMED);
        op->quality = GT_UNTIMED;
        if (over) {
            gt_stream_work_note_finished(work->stream->lane, op);
        } else {
            gt_stream_work_note_untimed(work->stream->lane, work, op);
        }
    }
    (typical_ns ? settler->trace->inferred_by_cause
                : settler->trace->untimed_by_cause)[work->timing] += work->op_count;
    release_whole(settler, work);
}

void gt_span_resolve_untimed(struct gt_span_resolver *settler, struct gt_work *work) {
    release_untimed(settler, work, gt_work_is_over(work));
}

void gt_span_resolve_unfinished(struct gt_span_resolver *settler, struct gt_work *work) {
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        hand_on(settler, op, GT_UNFINISHED);
    }
    release_whole(settler, work);
}

static inline void release_op(struct gt_span_resolver *settler, const struct gt_work *work,
                              struct gt_op *op, struct gt_span span, enum gt_quality quality) {
    op->start_ns = (uint64_t)span.start_ns;
    op->end_ns = (uint64_t)span.end_ns;
    hand_on(settler, op, span.doubtful ? GT_ESTIMATED : quality);
    gt_stream_work_note_finished(work->stream->lane, op);
}

static void release_shared(struct gt_span_resolver *settler, struct gt_work *work,
                           struct gt_span whole) {
    double total = total_weight(work);
    double done = 0;
    struct gt_span part = {.end_ns = whole.start_ns, .doubtful = whole.doubtful};
    for (struct gt_op *op = work->ops; op < work->ops + work->op_count; op++) {
        part.start_ns = part.end_ns;
        part.end_ns =
            whole.start_ns +
            (int64_t)share_up_to(op, &done, total, (uint64_t)(whole.end_ns - whole.start_ns));
        release_op(settler, work, op, part, GT_GROUPED);
    }
    release_whole(settler, work);
}

static inline void note_correction(struct gt_span_resolver *settler, const struct gt_work *work,
                                   const struct gt_op *op, struct gt_span span) {
    if (op->kind == GT_OP_KERNEL) {
        settler->trace->kernels.count++;
        settler->trace->kernels.ungatable += work->flags & GT_WORK_STARTS_IN_CALL ||
                                             op->stream->context->device->vendor != GT_VENDOR_CUDA;
        settler->trace->kernels.total_ns += (double)(span.end_ns - span.start_ns);
        settler->trace->kernels.corrections_ns += (double)span.correction_ns;
    }
}

__attribute__((noinline)) static void release_nodes(struct gt_span_resolver *settler,
                                                    struct gt_work *work, struct gt_span whole,
                                                    const struct gt_readings *readings) {
    const struct gt_context_entry *context = work->stream->context;
    const struct gt_plan *plan = work->graph->plan;
    const int64_t *marks_gpu_ns = work->graph->marks_gpu_ns;
    for (size_t i = 0; i < plan->count; i++) {
        const struct gt_node *node = &plan->nodes[i];
        struct gt_span span = gt_estimate_node(
            readings, gt_clock_to_host(&context->clock, marks_gpu_ns[node->start_mark]),
            gt_clock_to_host(&context->clock, marks_gpu_ns[node->end_mark]), &context->constants);
        struct gt_op op = *node->op;
        op.call = *gt_work_call(work);
        op.stream = &work->stream->stream;
        op.start_ns = (uint64_t)span.start_ns;
        op.end_ns = (uint64_t)span.end_ns;
        note_correction(settler, work, &op, span);
        hand_on(settler, &op, span.doubtful ? GT_ESTIMATED : GT_MEASURED);
    }
    note_unlisted_nodes(settler, plan);
    work->single.start_ns = (uint64_t)whole.start_ns;
    work->single.end_ns = (uint64_t)whole.end_ns;
    work->single.quality = GT_MEASURED;
    gt_stream_work_note_finished(work->stream->lane, &work->single);
    release(settler, work);
}

/* What each member took when timed alone, or else the mean of the others. Returns their sum. */
static double weigh_chain(struct gt_span_resolver *settler, const struct gt_work *first,
                          size_t length) {
    double known_total = 0;
    size_t known = 0;
    double *weights = settler->weights =
        gt_reserve(settler->weights, &settler->weight_capacity, length, sizeof *weights);
    for (size_t i = 0; i < length; i++, first = first->next) {
        weights[i] = (double)gt_typical_ns(&settler->typical, &first->likeness);
        known_total += weights[i];
        known += weights[i] > 0;
    }
    double mean = known ? known_total / (double)known : 1;
    for (size_t i = 0; i < length; i++) {
        weights[i] = weights[i] > 0 ? weights[i] : mean;
    }
    return mean * (double)length;
}

static int64_t earliest_start(const struct gt_work *work, struct gt_span chain) {
    const struct gt_constants *constants = &work->stream->context->constants;
    int64_t delay_ns = constants->idle_ns - constants->lag_ns;
    int64_t ready_ns = (int64_t)gt_work_call(work)->end_ns + (delay_ns > 0 ? delay_ns : 0);
    return ready_ns < chain.start_ns ? chain.start_ns
           : ready_ns > chain.end_ns ? chain.end_ns
                                     : ready_ns;
}

/* The members follow each other in proportion to their weights, and none starts before its launch
 * could have arrived: time that the stream spent waiting for the host is nobody's. */
__attribute__((noinline)) static void release_chain(struct gt_span_resolver *settler,
                                                    struct gt_work *first, size_t length,
                                                    struct gt_span chain) {
    double left = weigh_chain(settler, first, length);
    double scale = (double)(chain.end_ns - chain.start_ns) / left;
    const struct gt_work *member = first;
    for (size_t i = 0; i < length; left -= settler->weights[i++], member = member->next) {
        double room_ns = (double)(chain.end_ns - earliest_start(member, chain));
        scale = i && room_ns < scale * left ? room_ns / left : scale;
    }
    struct gt_span span = {.end_ns = chain.start_ns, .doubtful = chain.doubtful};
    for (size_t i = 0; i < length; i++) {
        struct gt_work *next = first->next;
        int64_t earliest_ns = i ? earliest_start(first, chain) : chain.start_ns;
        span.start_ns = span.end_ns > earliest_ns ? span.end_ns : earliest_ns;
        span.end_ns = span.start_ns + (int64_t)(scale * settler->weights[i]);
        span.end_ns = i + 1 == length || span.end_ns > chain.end_ns ? chain.end_ns : span.end_ns;
        /* With the clocks far apart, the whole chain may seem over before this launch. */
        int64_t called_ns = (int64_t)gt_work_call(first)->start_ns;
        if (span.start_ns < called_ns || span.start_ns > span.end_ns) {
            span.start_ns = span.start_ns > called_ns ? span.start_ns : called_ns;
            span.end_ns = span.start_ns + first->stream->context->constants.floor_ns;
            span.doubtful = true;
        }
        settler->trace->chained_ops += span.doubtful ? 0 : first->op_count;
        release_shared(settler, first, span);
        first = next;
    }
}

static bool is_open_link(const struct gt_work *work) {
    return work && work->timing == GT_UNTIMED_CHAIN && !work->has_end_mark;
}

static struct gt_readings readings_of(const struct gt_work *first, const struct gt_work *last) {
    const struct gt_clock *clock = &last->stream->context->clock;
    const struct gt_stream_work *lane = last->stream->lane;
    return (struct gt_readings){
        .flags = first->flags | last->flags,
        .is_copy = last->op_count && last->ops[0].kind == GT_OP_COPY,
        .blurred = gt_clock_is_blurred(clock),
        .call_start_ns = (int64_t)gt_work_call(first)->start_ns,
        .call_end_ns = (int64_t)gt_work_call(first)->end_ns,
        .last_call_end_ns = (int64_t)gt_work_call(last)->end_ns,
        .stall_ns = gt_time_of(last->stall_ns),
        .previous_mark_ns = lane->last_mark_ns,
        .start_mark_ns =
            first->has_start_mark ? gt_clock_to_host(clock, first->start_mark_gpu_ns) : 0,
        .end_mark_ns = gt_clock_to_host(clock, last->end_mark_gpu_ns),
        .previous_end_ns = lane->last_end_ns,
        .deadline_ns = (int64_t)last->deadline_ns,
    };
}

static void release_alone(struct gt_span_resolver *settler, struct gt_work *work,
                          struct gt_span span, const struct gt_readings *readings) {
    struct gt_graph_launch *graph = work->graph;
    if (graph && graph->plan && graph->node_timing == GT_NODES_TIMED &&
        work->gaps_at_call == work->gaps_at_mark && gt_plan_fits(graph->plan, graph->mark_count)) {
        release_nodes(settler, work, span, readings);
        return;
    }
    if (settler->wants_typical) {
        settler->trace->outlying_samples +=
            gt_typical_add(&settler->typical, &work->likeness,
                           (uint64_t)(span.end_ns - span.start_ns), span.doubtful);
    }
    if (work->op_count != 1) {
        release_shared(settler, work, span);
        return;
    }
    note_correction(settler, work, work->ops, span);
    release_op(settler, work, work->ops, span, GT_MEASURED);
    release_whole(settler, work);
}

/* Returns false, having released nothing, if the readings do not bound the work. */
static bool release_measured(struct gt_span_resolver *settler, struct gt_work *first,
                             struct gt_work *last, size_t length) {
    struct gt_context_entry *context = last->stream->context;
    struct gt_stream_work *lane = last->stream->lane;
    if (!context->clock.count) {
        return false;
    }
    struct gt_readings readings = readings_of(first, last);
    /* After a gap, the mark before this one, or its call, may be among the missing records. */
    bool bounded = !(first->flags & GT_WORK_JOINS_CHAIN) &&
                   first->gaps_at_call == last->gaps_at_call &&
                   (first->has_start_mark || lane->gaps == last->gaps_at_call + last->gaps_at_mark);
    lane->gaps = last->gaps_at_call + last->gaps_at_mark;
    if (readings.end_mark_ns > lane->last_mark_ns) {
        lane->last_mark_ns = readings.end_mark_ns;
    }
    if (!bounded) {
        return false;
    }
    struct gt_span span = gt_estimate_span(&readings, &context->constants);
    lane->last_end_ns = gt_time_of((uint64_t)span.end_ns);
    settler->trace->uncalibrated |= !context->constants.measured;
    if (length > 1) {
        release_chain(settler, first, length, span);
    } else {
        release_alone(settler, last, span, &readings);
    }
    return true;
}

void gt_span_resolve_marked(struct gt_span_resolver *settler, struct gt_work *work) {
    struct gt_work *first = work;
    size_t length = 1;
    for (; first->flags & GT_WORK_JOINS_CHAIN && is_open_link(first->previous); length++) {
        first = first->previous;
    }
    while (is_open_link(first->previous)) {
        release_untimed(settler, first->previous, true);
    }
    if (release_measured(settler, first, work, length)) {
        return;
    }
    while (length--) {
        struct gt_work *next = first->next;
        first->timing = GT_TIMED; /* its readings are missing */
        release_untimed(settler, first, true);
        first = next;
    }
}

void gt_span_resolver_finish(struct gt_span_resolver *settler) {
    for (struct gt_plan *plan = settler->first_launched; plan; plan = plan->next_launched) {
        for (size_t i = 0; i < plan->count; i++) {
            struct gt_op op = *plan->nodes[i].op;
            op.call = plan->call;
            op.stream = plan->stream;
            op.start_ns = op.end_ns = plan->call.end_ns;
            op.repeats = plan->whole_launches;
            hand_on(settler, &op, GT_IN_GRAPH);
        }
    }
    gt_works_free(&settler->works);
    gt_typical_free(&settler->typical);
    free(settler->weights);
}
