/* One stream's work that has not been handed on, and what is known to have finished there. */
#ifndef GT_TOOLS_MODEL_SPANS_WORK_QUEUE_H
#define GT_TOOLS_MODEL_SPANS_WORK_QUEUE_H

#include "tools/model/spans/work.h"

struct gt_stream_work {
    struct gt_stream_entry *stream;
    struct gt_work *first, *last; /* in the order of their calls */
    struct gt_work *first_unwaited;
    bool listed; /* among its context's unwaited streams */
    int64_t last_mark_ns, last_end_ns;
    uint64_t gaps;    /* of the work that `last_mark_ns` ended */
    uint64_t history; /* for gt_likeness_of */
    bool has_finished;
    struct gt_op finished;
    struct gt_unknown unknown;      /* those that follow no work on the lane */
    uint64_t untimed_ns, waited_ns; /* when the newest untimed work was queued, and a wait began */
    struct gt_stream_work *older;
};

void gt_stream_work_push(struct gt_stream_work *lane, struct gt_work *work);
void gt_stream_work_remove(struct gt_stream_work *lane, struct gt_work *work);

void gt_stream_work_note_finished(struct gt_stream_work *lane, const struct gt_op *op);
void gt_stream_work_note_untimed(struct gt_stream_work *lane, const struct gt_work *work,
                                 const struct gt_op *op);

/* Whether later work on its stream has finished. */
static inline bool gt_stream_work_has_passed(const struct gt_stream_work *lane,
                                             const struct gt_work *work) {
    return lane->has_finished && lane->finished.call.end_ns > gt_work_call(work)->end_ns;
}

/* All that was queued by `queued_ns` was over at `over_ns`. */
void gt_stream_work_wait(struct gt_stream_work *lane, uint64_t queued_ns, uint64_t over_ns);
void gt_stream_work_wait_context(struct gt_context_entry *context, uint64_t queued_ns,
                                 uint64_t over_ns);

#endif
