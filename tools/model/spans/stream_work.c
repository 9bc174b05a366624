#include "tools/model/spans/stream_work.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

/* Puts the stream on its context's `first_unwaited` list, so that a wait for the whole context
 * visits it. */
static void list_unwaited(struct gt_stream_work *pending) {
    if (!pending->listed) {
        pending->listed = true;
        pending->stream->next_unwaited = pending->stream->context->first_unwaited;
        pending->stream->context->first_unwaited = pending->stream;
    }
}

void gt_stream_work_push(struct gt_stream_work *pending, struct gt_work *work) {
    work->previous = pending->last;
    if (pending->last) {
        pending->last->next = work;
    } else {
        pending->first = work;
    }
    pending->last = work;
    if (!pending->first_unwaited) {
        pending->first_unwaited = work;
    }
    list_unwaited(pending);
}

void gt_stream_work_note_finished(struct gt_stream_work *pending, const struct gt_op *op) {
    struct gt_untimed_run *untimed_run = &pending->untimed_run;
    if (!pending->has_finished || op->call.end_ns >= pending->finished.call.end_ns) {
        pending->has_finished = true;
        pending->finished = *op;
    }
    if (untimed_run->count && op->call.end_ns >= untimed_run->last.call.end_ns) {
        untimed_run->count = 0;
    } else if (untimed_run->count && op->call.end_ns >= untimed_run->first.call.end_ns) {
        /* `op` was queued in the middle of the run of untimed operations. Keep only the run's last
         * operation, the only one that is sure to come after `op`. */
        untimed_run->first = untimed_run->last;
        untimed_run->count = 1;
        untimed_run->ns =
            gt_stream_work_expected_ns(&untimed_run->last, untimed_run->last.inferred_ns);
    }
}

/* Notes `count` untimed operations, from `first` to `last`. `after` is the pending work that was
 * queued just before them, or NULL. Untimed operations on the two sides of pending work go into
 * separate runs, because if that work finishes, only the run before it has finished too. A single
 * run could not be split later, since it keeps only its two ends. */
static void add_untimed(struct gt_stream_work *pending, struct gt_work *after, uint64_t count,
                        uint64_t ns, const struct gt_op *first, const struct gt_op *last) {
    if (last->call.end_ns <= pending->waited_ns ||
        (pending->has_finished && last->call.end_ns < pending->finished.call.end_ns)) {
        gt_stream_work_note_finished(pending, last);
        return;
    }
    struct gt_untimed_run *run = &pending->untimed_run;
    if (after && !gt_stream_work_has_passed(pending, after)) {
        if (!after->followers) {
            after->followers = gt_alloc(sizeof *run);
        }
        run = after->followers;
    }
    if (!run->count) {
        run->first = *first;
        run->ns = 0;
    }
    run->ns = gt_saturating_add(run->ns, ns);
    run->last = *last;
    run->count += count;
}

void gt_stream_work_note_untimed(struct gt_stream_work *pending, const struct gt_work *work,
                                 const struct gt_op *op) {
    add_untimed(pending, work->previous, 1, gt_stream_work_expected_ns(op, op->inferred_ns), op,
                op);
    pending->untimed_ns =
        op->call.end_ns > pending->untimed_ns ? op->call.end_ns : pending->untimed_ns;
    list_unwaited(pending);
}

void gt_stream_work_remove(struct gt_stream_work *pending, struct gt_work *work) {
    struct gt_untimed_run *followers = work->followers;
    if (followers) {
        add_untimed(pending, work->previous, followers->count, followers->ns, &followers->first,
                    &followers->last);
        free(followers);
    }
    if (work->previous) {
        work->previous->next = work->next;
    } else {
        pending->first = work->next;
    }
    if (work->next) {
        work->next->previous = work->previous;
    } else {
        pending->last = work->previous;
    }
    if (pending->first_unwaited == work) {
        pending->first_unwaited = work->next;
    }
}

void gt_stream_work_wait(struct gt_stream_work *pending, uint64_t queued_ns, uint64_t over_ns) {
    for (; pending->first_unwaited && gt_work_call(pending->first_unwaited)->end_ns <= queued_ns;
         pending->first_unwaited = pending->first_unwaited->next) {
        pending->first_unwaited->deadline_ns = over_ns;
    }
    pending->waited_ns = queued_ns > pending->waited_ns ? queued_ns : pending->waited_ns;
    if (pending->untimed_run.count && pending->untimed_run.last.call.end_ns <= queued_ns) {
        gt_stream_work_note_finished(pending, &pending->untimed_run.last);
    }
}

void gt_stream_work_wait_context(struct gt_context_entry *context, uint64_t queued_ns,
                                 uint64_t over_ns) {
    for (struct gt_stream_entry **link = &context->first_unwaited; *link;) {
        struct gt_stream_work *pending = (*link)->pending;
        gt_stream_work_wait(pending, queued_ns, over_ns);
        pending->listed = pending->first_unwaited || pending->untimed_ns > pending->waited_ns;
        if (pending->listed) {
            link = &(*link)->next_unwaited;
        } else {
            *link = (*link)->next_unwaited;
        }
    }
}
