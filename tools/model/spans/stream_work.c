#include "tools/model/spans/stream_work.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

static void list_unwaited(struct gt_stream_work *lane) {
    if (!lane->listed) {
        lane->listed = true;
        lane->stream->next_unwaited = lane->stream->context->first_unwaited;
        lane->stream->context->first_unwaited = lane->stream;
    }
}

void gt_stream_work_push(struct gt_stream_work *lane, struct gt_work *work) {
    work->previous = lane->last;
    *(lane->last ? &lane->last->next : &lane->first) = work;
    lane->last = work;
    if (!lane->first_unwaited) {
        lane->first_unwaited = work;
    }
    list_unwaited(lane);
}

void gt_stream_work_note_finished(struct gt_stream_work *lane, const struct gt_op *op) {
    struct gt_unknown *unknown = &lane->unknown;
    if (!lane->has_finished || op->call.end_ns >= lane->finished.call.end_ns) {
        lane->has_finished = true;
        lane->finished = *op;
    }
    if (unknown->count && op->call.end_ns >= unknown->last.call.end_ns) {
        unknown->count = 0;
    } else if (unknown->count && op->call.end_ns >= unknown->first.call.end_ns) {
        unknown->first = unknown->last;
        unknown->count = 1;
    }
}

/* Only the two ends of a run of operations are kept. So runs stay apart for as long as there is
 * work between them that may yet finish, and show the one before it to be over. */
static void add_unknown(struct gt_stream_work *lane, struct gt_work *after, uint64_t count,
                        const struct gt_op *first, const struct gt_op *last) {
    if (last->call.end_ns <= lane->waited_ns ||
        (lane->has_finished && last->call.end_ns < lane->finished.call.end_ns)) {
        gt_stream_work_note_finished(lane, last);
        return;
    }
    struct gt_unknown *run = &lane->unknown;
    if (after && !gt_stream_work_has_passed(lane, after)) {
        run = after->followers = after->followers ? after->followers : gt_alloc(sizeof *run);
    }
    if (!run->count) {
        run->first = *first;
    }
    run->last = *last;
    run->count += count;
}

void gt_stream_work_note_untimed(struct gt_stream_work *lane, const struct gt_work *work,
                                 const struct gt_op *op) {
    add_unknown(lane, work->previous, 1, op, op);
    lane->untimed_ns = op->call.end_ns > lane->untimed_ns ? op->call.end_ns : lane->untimed_ns;
    list_unwaited(lane);
}

void gt_stream_work_remove(struct gt_stream_work *lane, struct gt_work *work) {
    struct gt_unknown *followers = work->followers;
    if (followers) {
        add_unknown(lane, work->previous, followers->count, &followers->first, &followers->last);
        free(followers);
    }
    *(work->previous ? &work->previous->next : &lane->first) = work->next;
    *(work->next ? &work->next->previous : &lane->last) = work->previous;
    if (lane->first_unwaited == work) {
        lane->first_unwaited = work->next;
    }
}

void gt_stream_work_wait(struct gt_stream_work *lane, uint64_t queued_ns, uint64_t over_ns) {
    for (; lane->first_unwaited && gt_work_call(lane->first_unwaited)->end_ns <= queued_ns;
         lane->first_unwaited = lane->first_unwaited->next) {
        lane->first_unwaited->deadline_ns = over_ns;
    }
    lane->waited_ns = queued_ns > lane->waited_ns ? queued_ns : lane->waited_ns;
    if (lane->unknown.count && lane->unknown.last.call.end_ns <= queued_ns) {
        gt_stream_work_note_finished(lane, &lane->unknown.last);
    }
}

void gt_stream_work_wait_context(struct gt_context_entry *context, uint64_t queued_ns,
                                 uint64_t over_ns) {
    for (struct gt_stream_entry **link = &context->first_unwaited; *link;) {
        struct gt_stream_work *lane = (*link)->lane;
        gt_stream_work_wait(lane, queued_ns, over_ns);
        lane->listed = lane->first_unwaited || lane->untimed_ns > lane->waited_ns;
        if (lane->listed) {
            link = &(*link)->next_unwaited;
        } else {
            *link = (*link)->next_unwaited;
        }
    }
}
