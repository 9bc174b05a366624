#include "tools/model/spans/flush.h"

#include "tools/base/numbers.h"

/* A mark that has not come so long after its work was queued and waited for is lost. */
#define MARK_WAIT_NS UINT64_C(5000000000)
/* A stream has been left behind once others have finished work that was queued this much later. */
#define LEFT_BEHIND_NS UINT64_C(2000000000)
#define SOON_NS UINT64_C(100000000)

static bool is_marked_before(const struct gt_work *work, uint64_t until_ns) {
    const struct gt_context_entry *context = work->stream->context;
    const struct gt_clock *clock =
        work->end_is_stamp ? &context->stamps.clock : &context->events.clock;
    return gt_work_call(work)->end_ns < until_ns &&
           (!clock->count || gt_clock_to_host(clock, work->end_mark_gpu_ns) < (int64_t)until_ns);
}

/* Work that is behind pending work may not have run, or may be about to get its first sample. */
static bool has_ended(const struct gt_span_resolver *resolver, const struct gt_work *work,
                      uint64_t until_ns, bool host_waits) {
    if (gt_work_call(work)->end_ns >= until_ns) {
        return false;
    }
    return work->previous
               ? gt_work_is_over(work) && gt_typical_ns(&resolver->typical, &work->likeness)
               : gt_work_is_over(work) || !host_waits;
}

static size_t flush_untimed(struct gt_span_resolver *resolver, struct gt_work_queue *untimed,
                            uint64_t until_ns, bool host_waits) {
    struct gt_work_queue kept = {0};
    size_t count = untimed->count;
    while (untimed->first) {
        struct gt_work *work = gt_work_dequeue(untimed);
        if (has_ended(resolver, work, until_ns, host_waits)) {
            gt_span_resolve_untimed(resolver, work);
        } else {
            gt_work_enqueue(&kept, work);
        }
    }
    *untimed = kept;
    return count - kept.count;
}

/* Whether work that expects a mark will get none. The last chain of a stream may never be ended. */
static bool lacks_mark(const struct gt_work *work, uint64_t until_ns, bool host_waits) {
    const struct gt_call *call = gt_work_call(work);
    bool is_chain = work->timing == GT_UNTIMED_CHAIN;
    if (work->has_end_mark || (work->timing != GT_TIMED && !is_chain)) {
        return false;
    }
    if (work->stream->pending->last_marked_call > call->id) {
        return true;
    }
    return gt_max(call->end_ns, work->deadline_ns) + (is_chain ? 0 : MARK_WAIT_NS) < until_ns &&
           (gt_work_is_over(work) || (is_chain && !host_waits));
}

/* A chain ends with its last member's mark, so it is given up only as a whole. */
static void flush_unmarked(struct gt_span_resolver *resolver, struct gt_stream_work *pending,
                           uint64_t until_ns, bool host_waits) {
    struct gt_work *end = pending->first;
    struct gt_work *chain = NULL;
    for (; end && lacks_mark(end, until_ns, host_waits); end = end->next) {
        chain = chain && end->flags & GT_WORK_JOINS_CHAIN ? chain : end;
    }
    end = chain && end && end->flags & GT_WORK_JOINS_CHAIN ? chain : end;
    while (pending->first != end) {
        gt_span_resolve_untimed(resolver, pending->first);
    }
}

/* Any of the untimed work at the front of a stream may be what keeps it, up to the first that is
 * timed. The likeliest is a collective, or else what usually takes longest. */
static const struct gt_op *likeliest_op(const struct gt_span_resolver *resolver,
                                        const struct gt_work *work) {
    const struct gt_op *likeliest = work->ops;
    uint64_t longest_ns = 0;
    for (bool goes_on = true; work && work->op_count && goes_on; work = work->next) {
        const struct gt_op *op = work->ops;
        uint64_t ns = gt_typical_ns(&resolver->typical, &work->likeness);
        if (op->is_communication || (op->kernel && op->kernel->is_collective)) {
            return op;
        }
        likeliest = ns > longest_ns ? op : likeliest;
        longest_ns = gt_max(longest_ns, ns);
        goes_on = work->timing != GT_TIMED;
    }
    return likeliest;
}

size_t gt_flush_work(struct gt_span_resolver *resolver, struct gt_stream_work *streams,
                     uint64_t until_ns, bool host_waits) {
    const struct gt_visitor *visitor = resolver->visitor;
    size_t count = 0;
    for (struct gt_stream_work *pending = streams; pending; pending = pending->older) {
        struct gt_work_queue *marked = &pending->stream->context->marked;
        while (marked->first && is_marked_before(marked->first, until_ns)) {
            gt_span_resolve_marked(resolver, gt_work_dequeue(marked));
        }
        flush_unmarked(resolver, pending, until_ns, host_waits);
    }
    for (struct gt_stream_work *pending = streams; pending; pending = pending->older) {
        struct gt_context_entry *context = pending->stream->context;
        if (context->flushed_ns != until_ns) {
            context->flushed_ns = until_ns;
            count += flush_untimed(resolver, &context->untimed, until_ns, host_waits);
        }
    }
    if (resolver->inferred_spans) {
        gt_inferred_spans_flush(resolver->inferred_spans, until_ns, host_waits);
    }
    gt_span_resolver_flush_graphs(resolver);
    for (const struct gt_stream_work *pending = streams; visitor->running && pending;
         pending = pending->older) {
        const struct gt_work *work = pending->first;
        uint64_t since_ns =
            work ? gt_max(gt_work_call(work)->end_ns, (uint64_t)pending->last_end_ns) : UINT64_MAX;
        if (since_ns < until_ns && work->op_count &&
            (!work->deadline_ns || work->deadline_ns > until_ns)) {
            visitor->running(visitor->user, likeliest_op(resolver, work), since_ns);
        }
    }
    return count;
}

uint64_t gt_flush_oldest_ns(const struct gt_span_resolver *resolver,
                            const struct gt_stream_work *streams) {
    uint64_t latest_ns = 0;
    for (const struct gt_stream_work *pending = streams; pending; pending = pending->older) {
        latest_ns = gt_max(latest_ns, pending->finished.call.start_ns);
    }
    uint64_t oldest_ns = resolver->inferred_spans
                             ? gt_inferred_spans_oldest_ns(resolver->inferred_spans)
                             : UINT64_MAX;
    for (const struct gt_stream_work *pending = streams; pending; pending = pending->older) {
        const struct gt_work *work = pending->first;
        uint64_t called_ns = work ? gt_work_call(work)->start_ns : UINT64_MAX;
        if (called_ns < oldest_ns &&
            (work->has_end_mark ||
             gt_max(called_ns, (uint64_t)pending->last_end_ns) + LEFT_BEHIND_NS > latest_ns)) {
            oldest_ns = called_ns;
        }
    }
    return oldest_ns;
}

/* Returns when work should be over that takes `ns` by its samples, which may be a third too low. */
static uint64_t due_after(uint64_t free_ns, const struct gt_op *op, uint64_t ns) {
    return gt_min(gt_max(free_ns, op->call.end_ns) + gt_min(ns, GT_MAX_TIME_NS) / 2 * 3,
                  GT_MAX_TIME_NS);
}

static uint64_t due_after_run(uint64_t free_ns, const struct gt_untimed_run *run) {
    return run && run->count ? due_after(free_ns, &run->first, run->ns) : free_ns;
}

uint64_t gt_flush_due_ns(const struct gt_span_resolver *resolver,
                         const struct gt_stream_work *pending) {
    uint64_t seen_ns = (uint64_t)pending->last_end_ns;
    uint64_t due_ns = due_after_run(seen_ns, &pending->untimed_run);
    for (const struct gt_work *work = pending->first; work; work = work->next) {
        if (work->deadline_ns || gt_stream_work_has_passed(pending, work)) {
            due_ns = seen_ns = gt_max(seen_ns, work->deadline_ns);
        } else if (work->timing == GT_TIMED && !work->has_end_mark) {
            break;
        } else if (work->op_count) {
            uint64_t ns = gt_typical_ns(&resolver->typical, &work->likeness);
            due_ns = due_after(due_ns, work->ops, gt_stream_work_expected_ns(work->ops, ns));
        }
        due_ns = due_after_run(due_ns, work->followers);
    }
    return due_ns > seen_ns ? due_ns : 0;
}

struct gt_stream_end gt_flush_stream_state(const struct gt_span_resolver *resolver,
                                           const struct gt_stream_work *pending) {
    struct gt_stream_end end = {.stream = &pending->stream->stream,
                                .due_ns = gt_flush_due_ns(resolver, pending),
                                .has_finished = pending->has_finished,
                                .finished = pending->finished,
                                .open = pending->untimed_run.first,
                                .open_count = pending->untimed_run.count};
    const struct gt_work *first = NULL;
    for (const struct gt_work *work = pending->last; work; work = work->previous) {
        if (gt_work_is_over(work)) {
            end.open_count -= pending->untimed_run.count;
            break;
        }
        first = work->op_count ? work : first;
        end.open_count += work->op_count + (work->followers ? work->followers->count : 0);
        end.timed_open_ns =
            work->timing == GT_TIMED ? gt_work_call(work)->end_ns : end.timed_open_ns;
    }
    if (first && (first != pending->first || !pending->untimed_run.count)) {
        end.open = first->ops[0];
        end.open.quality = first->timing == GT_TIMED ? GT_UNFINISHED : GT_UNTIMED;
    }
    end.has_open = end.open_count > 0;
    return end;
}

void gt_flush_assume_finished(struct gt_stream_work *streams, uint64_t queued_ns) {
    for (struct gt_stream_work *pending = streams; pending; pending = pending->older) {
        gt_stream_work_wait(pending, queued_ns, queued_ns + SOON_NS);
    }
}

void gt_flush_definitions(struct gt_span_resolver *resolver, struct gt_stream_work *streams) {
    struct gt_definitions *definitions = resolver->trace->definitions;
    for (struct gt_stream_work *pending = streams; pending; pending = pending->older) {
        for (const struct gt_work *work = pending->first; work; work = work->next) {
            gt_definitions_keep(definitions, work->stream);
            gt_definitions_keep(definitions, gt_work_call(work)->thread);
            gt_definitions_keep(definitions, work->graph ? work->graph->plan : NULL);
        }
        if (gt_definitions_is_stale(definitions, pending->stream)) {
            *pending = (struct gt_stream_work){
                .stream = pending->stream, .listed = pending->listed, .older = pending->older};
        }
    }
    gt_span_resolver_flush_graphs(resolver);
    gt_graph_runs_forget_stale(&resolver->graph_runs);
    gt_definitions_recycle(definitions);
}
