#include "tools/model/spans/inferred_spans.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/spans/backlog.h"
#include "tools/model/spans/copies.h"

enum {
    /* These bound the memory: the length of the queue, and that of all backlogs together. */
    MOST_TURNS = 1 << 18,
    MOST_IN_BACKLOGS = 1 << 14,
    /* A wait that took this long, or work that started this late, was kept by the work before it.
     */
    KEPT_NS = 25 * 1000,
    WAKE_NS = 4 * 1000, /* from the end of the work to the return of a call that it kept */
};

/* A place in the queue, and then, for untimed work, in its stream's backlog. */
struct gt_turn {
    struct gt_turn *next;
    enum {
        PENDING,  /* work that is not resolved yet */
        MEASURED, /* work with a span, which is in `item` */
        UNTIMED,  /* work whose operations are held in `ops` */
        SIGNAL,   /* an event is recorded; without a stream, it is no longer known */
        WAIT,     /* the stream waits for an event, or without one for something unknown */
        SYNC,     /* a call found a stream, a context or an event finished */
    } kind;
    bool was_kept;     /* for SYNC */
    bool ends_in_call; /* for UNTIMED */
    bool is_staged;    /* for UNTIMED: a pageable copy, which takes as long as its call */
    struct stream *stream;
    uint64_t returned_ns;
    struct gt_backlog_item item;
    union {
        struct gt_work *work; /* for PENDING */
        struct context *context;
    };
    uint64_t event;
    struct gt_op *ops;
    size_t op_count;
};

/* The room for a single operation that is held, while it is not in use. */
struct spare_op {
    struct spare_op *next;
};

struct context {
    uint64_t measured_ns; /* the latest end of a span */
    /* The legacy default stream and the blocking streams wait for each other. These are the latest
     * ends of their work. */
    uint64_t legacy_ns, blocking_ns;
    struct stream *first_listed; /* a list of its streams that may have a backlog */
    struct context *older;
};

struct stream {
    const struct gt_stream_entry *entry;
    struct context *context;
    struct gt_turn *first, *last; /* the backlog */
    uint64_t settled_ns;          /* the end of the work before the backlog */
    /* What the waits since the stream's last work mean for its next. */
    uint64_t held_until_ns;
    bool may_be_held;
    bool is_listed;
    struct stream *next_listed;
};

struct event {
    struct stream *stream;
    uint64_t recorded_ns, happens_ns;
};

struct gt_inferred_spans {
    struct gt_definitions *definitions;
    const struct gt_visitor *visitor;
    struct gt_turn *first, *last, *unused;
    struct spare_op *spare_ops;
    size_t turns, untimed_turns, in_backlogs;
    struct gt_idmap streams, contexts, events;
    struct context *newest_context;
    struct gt_backlog_item **items; /* scratch array */
    size_t item_capacity;
};

struct gt_inferred_spans *gt_inferred_spans_new(struct gt_definitions *definitions,
                                                const struct gt_visitor *visitor) {
    struct gt_inferred_spans *spans = gt_alloc(sizeof *spans);
    spans->definitions = definitions;
    spans->visitor = visitor;
    return spans;
}

static struct context *context_of(struct gt_inferred_spans *spans,
                                  const struct gt_context_entry *entry) {
    struct context *context = gt_idmap_get(&spans->contexts, (uintptr_t)entry);
    if (!context) {
        gt_put(&spans->contexts, (uintptr_t)entry, context = gt_alloc(sizeof *context));
        context->older = spans->newest_context;
        spans->newest_context = context;
    }
    return context;
}

static struct stream *stream_of(struct gt_inferred_spans *spans,
                                const struct gt_stream_entry *entry) {
    struct stream *stream = gt_item_for(&spans->streams, (uintptr_t)entry, sizeof *stream);
    if (!stream->entry) {
        stream->entry = entry;
        stream->context = context_of(spans, entry->context);
    }
    return stream;
}

static uint64_t gap_ns(const struct stream *stream) {
    return (uint64_t)stream->entry->context->events.constants.unmarked_ns;
}

/* Returns how long work takes to reach an idle GPU. */
static uint64_t latency_ns(const struct stream *stream) {
    const struct gt_constants *constants = &stream->entry->context->events.constants;
    return constants->idle_ns > constants->lag_ns
               ? (uint64_t)(constants->idle_ns - constants->lag_ns)
               : 0;
}

static uint64_t free_ns(const struct stream *stream) {
    return stream->first ? stream->last->item.end_ns : stream->settled_ns;
}

static void release(struct gt_inferred_spans *spans, struct gt_turn *turn) {
    turn->next = spans->unused;
    spans->unused = turn;
}

/* A pageable copy holds its stream while the host stages it. As in a measured copy, that time is
 * not part of the span. */
static void add_staging(struct gt_op *op, uint64_t from_ns) {
    uint64_t whole_ns = gt_saturating_sub(op->inferred_end_ns, from_ns);
    uint64_t ns = gt_min(op->inferred_ns, whole_ns);
    op->staging_delay_ns = whole_ns - ns;
    op->inferred_start_ns = op->inferred_end_ns - (gt_is_host_memory(op->to_kind) ? whole_ns : ns);
    op->inferred_end_ns = op->inferred_start_ns + ns;
}

/* Passes the first work of the stream's backlog to the visitor. A batch divides its time as its
 * operations' inferred durations do. */
static void settle_first(struct gt_inferred_spans *spans, struct stream *stream) {
    struct gt_turn *turn = stream->first;
    const struct gt_backlog_item *item = &turn->item;
    double total_ns = 0;
    double done_ns = 0;
    gt_prefetch(turn->next ? turn->next->ops : NULL, sizeof *turn->ops);
    for (size_t i = 0; i < turn->op_count; i++) {
        total_ns += (double)turn->ops[i].inferred_ns;
    }
    bool is_saved = turn->op_count && turn->ops->inferred_end_ns;
    uint64_t start_ns = is_saved ? turn->ops->inferred_start_ns : item->start_ns;
    uint64_t end_ns = is_saved ? turn->ops->inferred_end_ns : item->end_ns;
    uint64_t at_ns = start_ns;
    for (struct gt_op *op = turn->ops; op < turn->ops + turn->op_count; op++) {
        done_ns += (double)op->inferred_ns;
        double part = total_ns > 0 ? done_ns / total_ns : 0;
        op->inferred_start_ns = at_ns;
        op->inferred_end_ns = at_ns = start_ns + (uint64_t)(part * (double)(end_ns - start_ns));
        if (turn->is_staged && !is_saved) {
            add_staging(op, gt_min(gt_max(item->called_ns, stream->settled_ns), item->start_ns));
        }
        spans->visitor->op(spans->visitor->user, op);
    }
    stream->settled_ns = item->end_ns;
    stream->first = turn->next;
    spans->in_backlogs--;
    if (turn->op_count == 1) {
        struct spare_op *spare = (struct spare_op *)turn->ops;
        spare->next = spans->spare_ops;
        spans->spare_ops = spare;
    } else {
        free(turn->ops);
    }
    release(spans, turn);
}

/* Settles the part of the stream's backlog that had been queued by `queued_ns`. See gt_backlog_fit
 * for the other arguments. */
static void settle(struct gt_inferred_spans *spans, struct stream *stream, uint64_t queued_ns,
                   uint64_t bound_ns, bool is_exact) {
    size_t count = 0;
    for (struct gt_turn *turn = stream->first; turn && turn->returned_ns <= queued_ns;
         turn = turn->next) {
        spans->items = gt_reserve(spans->items, &spans->item_capacity, count + 1,
                                  sizeof(struct gt_backlog_item *));
        spans->items[count++] = &turn->item;
    }
    if (!count) {
        return;
    }
    uint64_t expected_ns = spans->items[count - 1]->end_ns;
    gt_backlog_fit(&(struct gt_backlog){spans->items, count, stream->settled_ns, gap_ns(stream)},
                   bound_ns, is_exact);
    while (count--) {
        settle_first(spans, stream);
    }
    /* Other streams go by the expected end of what is left, so that follows any notable change. */
    uint64_t end_ns = stream->settled_ns;
    if (gt_max(end_ns, expected_ns) - gt_min(end_ns, expected_ns) > KEPT_NS) {
        for (struct gt_turn *turn = stream->first; turn; turn = turn->next) {
            end_ns = gt_backlog_append(&turn->item, end_ns, gap_ns(stream));
        }
    }
}

/* Does what settle does for every stream of the context. Only the stream that is expected to end
 * last can end exactly at the bound. */
static void settle_context(struct gt_inferred_spans *spans, struct context *context,
                           uint64_t queued_ns, uint64_t bound_ns, bool is_exact) {
    const struct stream *latest = NULL;
    uint64_t latest_ns = context->measured_ns;
    for (const struct stream *stream = context->first_listed; stream;
         stream = stream->next_listed) {
        if (free_ns(stream) > latest_ns) {
            latest_ns = free_ns(stream);
            latest = stream;
        }
    }
    for (struct stream **link = &context->first_listed; *link;) {
        struct stream *stream = *link;
        settle(spans, stream, queued_ns, bound_ns, is_exact && stream == latest);
        stream->is_listed = stream->first;
        if (stream->is_listed) {
            link = &stream->next_listed;
        } else {
            *link = stream->next_listed;
        }
    }
    context->legacy_ns = gt_min(context->legacy_ns, bound_ns);
    context->blocking_ns = gt_min(context->blocking_ns, bound_ns);
}

/* Settles every backlog where it lies. */
static void settle_all(struct gt_inferred_spans *spans) {
    for (struct context *context = spans->newest_context; context; context = context->older) {
        settle_context(spans, context, UINT64_MAX, UINT64_MAX, false);
    }
}

/* Makes the stream's next work wait until `until_ns`, which is only an estimate. */
static void hold_until(struct stream *stream, uint64_t until_ns, uint64_t called_ns) {
    stream->held_until_ns = gt_max(stream->held_until_ns, until_ns);
    stream->may_be_held |= until_ns > gt_max(free_ns(stream), called_ns);
}

static void follow_default_stream(struct stream *stream, uint64_t called_ns) {
    enum gt_stream_kind kind = stream->entry->stream.kind;
    if (kind != GT_STREAM_NON_BLOCKING) {
        const struct context *context = stream->context;
        hold_until(stream, kind == GT_STREAM_LEGACY ? context->blocking_ns : context->legacy_ns,
                   called_ns);
    }
}

static void end_work(struct stream *stream) {
    enum gt_stream_kind kind = stream->entry->stream.kind;
    if (kind == GT_STREAM_LEGACY) {
        stream->context->legacy_ns = free_ns(stream);
    } else if (kind != GT_STREAM_NON_BLOCKING) {
        stream->context->blocking_ns = gt_max(stream->context->blocking_ns, free_ns(stream));
    }
    stream->held_until_ns = 0;
    stream->may_be_held = false;
}

static void run_measured(struct gt_inferred_spans *spans, const struct gt_turn *turn) {
    struct stream *stream = turn->stream;
    const struct gt_backlog_item *item = &turn->item;
    follow_default_stream(stream, item->called_ns);
    settle(spans, stream, UINT64_MAX, item->start_ns,
           item->start_ns > item->ready_ns + KEPT_NS && !stream->may_be_held);
    stream->settled_ns = item->end_ns;
    stream->context->measured_ns = gt_max(stream->context->measured_ns, item->end_ns);
    end_work(stream);
}

static void run_untimed(struct gt_inferred_spans *spans, struct gt_turn *turn) {
    struct stream *stream = turn->stream;
    struct gt_backlog_item *item = &turn->item;
    follow_default_stream(stream, item->called_ns);
    item->ready_ns = gt_max(item->ready_ns, stream->held_until_ns);
    item->may_be_held = stream->may_be_held;
    gt_backlog_append(item, free_ns(stream), gap_ns(stream));
    turn->next = NULL;
    *(stream->first ? &stream->last->next : &stream->first) = turn;
    stream->last = turn;
    spans->in_backlogs++;
    if (!stream->is_listed) {
        stream->is_listed = true;
        stream->next_listed = stream->context->first_listed;
        stream->context->first_listed = stream;
    }
    if (turn->ends_in_call) {
        settle(spans, stream, UINT64_MAX, turn->returned_ns,
               turn->is_staged || turn->returned_ns > item->called_ns + KEPT_NS);
    } else if (spans->in_backlogs > MOST_IN_BACKLOGS) {
        settle_all(spans);
    }
    end_work(stream);
}

static void run_signal(struct gt_inferred_spans *spans, const struct gt_turn *turn) {
    if (!turn->stream) {
        free(gt_idmap_take(&spans->events, turn->event));
        return;
    }
    *(struct event *)gt_item_for(&spans->events, turn->event, sizeof(struct event)) =
        (struct event){turn->stream, turn->item.called_ns,
                       gt_max(free_ns(turn->stream), turn->stream->held_until_ns)};
}

static void run_wait(struct gt_inferred_spans *spans, const struct gt_turn *turn) {
    const struct event *event = turn->event ? gt_idmap_get(&spans->events, turn->event) : NULL;
    if (event) {
        hold_until(turn->stream, event->happens_ns, turn->item.called_ns);
    } else {
        turn->stream->may_be_held = true;
    }
}

static void run_sync(struct gt_inferred_spans *spans, const struct gt_turn *turn) {
    uint64_t called_ns = turn->item.called_ns;
    uint64_t over_ns = turn->returned_ns - (turn->was_kept ? WAKE_NS : 0);
    if (turn->stream) {
        settle(spans, turn->stream, called_ns, over_ns,
               turn->was_kept && !turn->stream->may_be_held);
    } else if (turn->context) {
        settle_context(spans, turn->context, called_ns, over_ns, turn->was_kept);
    } else {
        struct event *event = gt_idmap_get(&spans->events, turn->event);
        if (event && event->recorded_ns <= called_ns) {
            settle(spans, event->stream, event->recorded_ns, over_ns, turn->was_kept);
            event->happens_ns = gt_min(event->happens_ns, over_ns);
        }
    }
}

/* Runs a turn that has left the queue. */
static void run(struct gt_inferred_spans *spans, struct gt_turn *turn) {
    spans->turns--;
    switch (turn->kind) {
    case UNTIMED:
        spans->untimed_turns--;
        run_untimed(spans, turn);
        return;
    case PENDING:
        turn->work->turn = NULL;
        turn->stream->may_be_held = true;
        break;
    case MEASURED:
        run_measured(spans, turn);
        break;
    case SIGNAL:
        run_signal(spans, turn);
        break;
    case WAIT:
        run_wait(spans, turn);
        break;
    case SYNC:
        run_sync(spans, turn);
    }
    release(spans, turn);
}

/* Runs the turns at the front of the queue, up to work that is still pending. */
static void advance(struct gt_inferred_spans *spans) {
    for (struct gt_turn *turn;
         (turn = spans->first) && (turn->kind != PENDING || spans->turns > MOST_TURNS);) {
        spans->first = turn->next;
        run(spans, turn);
    }
}

/* Returns a new last turn, for the caller to fill in. */
static struct gt_turn *add_turn(struct gt_inferred_spans *spans, const struct gt_call *call) {
    advance(spans);
    struct gt_turn *turn = spans->unused ? spans->unused : gt_alloc(sizeof *turn);
    spans->unused = turn->next;
    gt_prefetch(spans->unused, sizeof *turn);
    gt_zero(turn, sizeof *turn);
    turn->item.called_ns = call->start_ns;
    turn->returned_ns = call->end_ns;
    *(spans->first ? &spans->last->next : &spans->first) = turn;
    spans->last = turn;
    spans->turns++;
    return turn;
}

void gt_inferred_spans_add_work(struct gt_inferred_spans *spans, struct gt_work *work) {
    work->turn = add_turn(spans, gt_work_call(work));
    work->turn->kind = PENDING;
    work->turn->stream = stream_of(spans, work->stream);
    work->turn->work = work;
}

static struct stream *stream_or_null(struct gt_inferred_spans *spans, uint64_t id) {
    return id ? stream_of(spans, gt_definitions_stream(spans->definitions, id)) : NULL;
}

void gt_inferred_spans_add_detail(struct gt_inferred_spans *spans, const struct gt_record *record,
                                  const struct gt_call *call) {
    struct gt_turn turn;
    if (record->type == GT_REC_SIGNAL) {
        turn = (struct gt_turn){.kind = SIGNAL,
                                .stream = stream_or_null(spans, record->signal.stream),
                                .event = record->signal.event};
    } else if (record->type == GT_REC_LIFE && record->life.object == GT_OBJECT_EVENT) {
        turn = (struct gt_turn){.kind = SIGNAL, .event = record->life.handle};
    } else if (record->type == GT_REC_WAIT && record->wait.stream &&
               record->wait.kind != GT_WAIT_OTHER) {
        turn =
            (struct gt_turn){.kind = WAIT,
                             .stream = stream_or_null(spans, record->wait.stream),
                             .event = record->wait.kind == GT_WAIT_EVENT ? record->wait.handle : 0};
    } else if (record->type == GT_REC_SYNC) {
        const struct gt_rec_sync *sync = &record->sync;
        turn = (struct gt_turn){.kind = SYNC,
                                .was_kept = call->function->kind == GT_CALL_SYNC &&
                                            call->end_ns > call->start_ns + KEPT_NS,
                                .stream = stream_or_null(spans, sync->stream),
                                .event = sync->event};
        if (sync->context) {
            turn.context =
                context_of(spans, gt_definitions_context(spans->definitions, sync->context));
        }
    } else {
        return;
    }
    struct gt_turn *added = add_turn(spans, call);
    turn.item = added->item;
    turn.returned_ns = added->returned_ns;
    *added = turn;
}

void gt_inferred_spans_hold(struct gt_inferred_spans *spans, const struct gt_work *work,
                            const struct gt_op *op) {
    struct gt_turn *turn = work->turn;
    if (!turn->ops && work->op_count == 1 && spans->spare_ops) {
        turn->ops = (struct gt_op *)spans->spare_ops;
        spans->spare_ops = spans->spare_ops->next;
        gt_prefetch(spans->spare_ops, sizeof *op);
    } else if (!turn->ops) {
        turn->ops = gt_allocated(malloc(work->op_count * sizeof *op));
    }
    struct gt_op *held = &turn->ops[turn->op_count++];
    *held = *op;
    if (work->saved) {
        held->inferred_start_ns = work->saved->start_ns;
        held->inferred_end_ns = work->saved->end_ns;
        held->staging_delay_ns = work->saved->staging_delay_ns;
    }
    turn->item.ns = gt_min(turn->item.ns + gt_min(op->inferred_ns, GT_MAX_TIME_NS), GT_MAX_TIME_NS);
    /* A collective lasts until the slowest rank has joined it. */
    turn->item.may_be_longer |=
        op->quality != GT_INFERRED || (op->kernel && op->kernel->is_collective);
}

/* The host stages pageable memory at a speed that varies, so the call shows such a copy's end
 * better than similar copies do. Only a small copy to the host, which is little more than a wait,
 * shows when the work before it ended. */
static void describe_pageable(struct gt_turn *turn, const struct gt_op *op) {
    struct gt_backlog_item *item = &turn->item;
    bool to_host = gt_is_host_memory(op->to_kind);
    turn->is_staged = to_host || op->bytes > GT_STAGING_INLINE_BYTES;
    turn->ends_in_call |= to_host;
    if (!turn->ends_in_call && op->bytes <= GT_STAGING_PIECE_BYTES) {
        item->ready_ns = turn->returned_ns + latency_ns(turn->stream);
    } else if (op->bytes > GT_STAGING_INLINE_BYTES) {
        double link_ns = (double)op->bytes / gt_usual_link_rate(op->stream->context->device);
        item->ns = gt_min(item->ns, (uint64_t)link_ns);
        item->ready_ns = gt_max(item->called_ns, gt_saturating_sub(turn->returned_ns, item->ns));
    }
}

void gt_inferred_spans_resolve(struct gt_inferred_spans *spans, const struct gt_work *work) {
    struct gt_turn *turn = work->turn;
    struct gt_backlog_item *item = &turn->item;
    const struct gt_op *op = work->ops;
    bool starts_in_call = work->flags & GT_WORK_STARTS_IN_CALL;
    item->ready_ns =
        (starts_in_call ? item->called_ns : turn->returned_ns) + latency_ns(turn->stream);
    if (turn->ops) {
        turn->kind = UNTIMED;
        spans->untimed_turns++;
        turn->ends_in_call = work->flags & GT_WORK_ENDS_IN_CALL;
        if (starts_in_call && work->op_count == 1 && op->inferred_ns &&
            gt_op_host_kind(op) == GT_MEMORY_PAGEABLE) {
            describe_pageable(turn, op);
        }
    } else if (work->op_count && gt_op_has_span(op)) {
        turn->kind = MEASURED;
        item->start_ns = gt_op_held_from_ns(op);
        item->end_ns = gt_op_held_until_ns(&op[work->op_count - 1]);
    } else {
        turn->kind = WAIT;
    }
    advance(spans);
}

/* Returns whether the turn has to wait for pending work. `held` has the streams, contexts and
 * events of the earlier turns that do, and gets those of this one. */
static bool is_held(struct gt_idmap *held, struct gt_turn *turn) {
    const void *owner = turn->stream ? (void *)turn->stream : turn->context;
    uint64_t event = turn->event ? ~turn->event : 0;
    if (turn->kind != PENDING && !gt_idmap_get(held, (uintptr_t)owner) &&
        !gt_idmap_get(held, event)) {
        return false;
    }
    if (turn->stream) {
        gt_put(held, (uintptr_t)turn->stream, turn);
        gt_put(held, (uintptr_t)turn->stream->context, turn);
    }
    if (turn->kind == SIGNAL && event) {
        gt_put(held, event, turn);
    }
    return true;
}

/* Runs the turns from before `until_ns` that need not wait, wherever they are in the queue. */
static void overtake(struct gt_inferred_spans *spans, uint64_t until_ns) {
    struct gt_idmap held = {0};
    struct gt_turn *kept = NULL;
    struct gt_turn **link = &spans->first;
    for (struct gt_turn *turn; (turn = *link) && turn->item.called_ns < until_ns;) {
        if (is_held(&held, turn)) {
            kept = turn;
            link = &turn->next;
        } else {
            *link = turn->next;
            run(spans, turn);
        }
    }
    spans->last = *link ? spans->last : kept;
    gt_idmap_clear(&held, NULL);
    advance(spans);
}

void gt_inferred_spans_flush(struct gt_inferred_spans *spans, uint64_t until_ns, bool host_waits) {
    const struct gt_visitor *visitor = spans->visitor;
    overtake(spans, until_ns);
    for (struct context *context = spans->newest_context; context; context = context->older) {
        for (struct stream *stream = context->first_listed; stream; stream = stream->next_listed) {
            while (!host_waits && stream->first && stream->first->item.end_ns <= until_ns) {
                settle_first(spans, stream);
            }
            const struct gt_turn *turn = stream->first;
            if (visitor->running && turn && turn->item.start_ns < until_ns) {
                visitor->running(visitor->user, turn->ops, turn->item.start_ns);
            }
        }
    }
}

uint64_t gt_inferred_spans_oldest_ns(const struct gt_inferred_spans *spans) {
    enum {
        MOST_PASSED = 1 << 12
    };
    const struct gt_turn *turn = spans->untimed_turns ? spans->first : NULL;
    for (size_t passed = 0; turn && turn->kind != UNTIMED && passed < MOST_PASSED; passed++) {
        turn = turn->next;
    }
    uint64_t oldest_ns = turn ? turn->item.called_ns : UINT64_MAX;
    for (const struct context *context = spans->newest_context; context; context = context->older) {
        for (const struct stream *stream = context->first_listed; stream;
             stream = stream->next_listed) {
            oldest_ns =
                gt_min(oldest_ns, stream->first ? stream->first->item.called_ns : oldest_ns);
        }
    }
    return oldest_ns;
}

void gt_inferred_spans_finish(struct gt_inferred_spans *spans) {
    advance(spans);
    settle_all(spans);
    for (struct gt_turn *turn; (turn = spans->unused); free(turn)) {
        spans->unused = turn->next;
    }
    for (struct spare_op *spare; (spare = spans->spare_ops); free(spare)) {
        spans->spare_ops = spare->next;
    }
    gt_idmap_clear(&spans->streams, free);
    gt_idmap_clear(&spans->contexts, free);
    gt_idmap_clear(&spans->events, free);
    free(spans->items);
    free(spans);
}
