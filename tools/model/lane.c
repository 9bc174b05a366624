#include "tools/model/lane.h"

static void list_unwaited(struct gt_lane *lane) {
    if (!lane->listed) {
        lane->listed = true;
        lane->stream->next_unwaited = lane->stream->context->first_unwaited;
        lane->stream->context->first_unwaited = lane->stream;
    }
}

void gt_lane_push(struct gt_lane *lane, struct gt_work *work) {
    work->previous = lane->last;
    *(lane->last ? &lane->last->next : &lane->first) = work;
    lane->last = work;
    if (!lane->first_unwaited) {
        lane->first_unwaited = work;
    }
    list_unwaited(lane);
}

void gt_lane_remove(struct gt_lane *lane, struct gt_work *work) {
    *(work->previous ? &work->previous->next : &lane->first) = work->next;
    *(work->next ? &work->next->previous : &lane->last) = work->previous;
    if (lane->first_unwaited == work) {
        lane->first_unwaited = work->next;
    }
}

void gt_lane_note_finished(struct gt_lane *lane, const struct gt_op *op) {
    if (!lane->has_finished || op->call.end_ns >= lane->finished.call.end_ns) {
        lane->has_finished = true;
        lane->finished = *op;
    }
    if (lane->unknown_count && op->call.end_ns >= lane->last_unknown.call.end_ns) {
        lane->unknown_count = 0;
    } else if (lane->unknown_count && op->call.end_ns >= lane->first_unknown.call.end_ns) {
        lane->first_unknown = lane->last_unknown;
        lane->unknown_count = 1;
    }
}

void gt_lane_note_untimed(struct gt_lane *lane, const struct gt_op *op) {
    if (!lane->unknown_count++) {
        lane->first_unknown = *op;
    }
    lane->last_unknown = *op;
    list_unwaited(lane);
}

void gt_lane_wait(struct gt_lane *lane, uint64_t queued_ns, uint64_t over_ns) {
    for (; lane->first_unwaited && gt_work_call(lane->first_unwaited)->end_ns <= queued_ns;
         lane->first_unwaited = lane->first_unwaited->next) {
        lane->first_unwaited->deadline_ns = over_ns;
    }
    if (lane->unknown_count && lane->last_unknown.call.end_ns <= queued_ns) {
        gt_lane_note_finished(lane, &lane->last_unknown);
    }
}

void gt_lane_wait_context(struct gt_context_entry *context, uint64_t queued_ns, uint64_t over_ns) {
    for (struct gt_stream_entry **link = &context->first_unwaited; *link;) {
        struct gt_lane *lane = (*link)->lane;
        gt_lane_wait(lane, queued_ns, over_ns);
        lane->listed = lane->first_unwaited || lane->unknown_count;
        if (lane->listed) {
            link = &(*link)->next_unwaited;
        } else {
            *link = (*link)->next_unwaited;
        }
    }
}
