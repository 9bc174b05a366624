/* Tracks two things for one stream: its pending work, which is the work that has not been resolved
 * yet, and the last operation known to have finished. This module gives pending work its deadline
 * when a call waits for it. At the end of the trace, the state becomes the stream's gt_stream_end,
 * which post-mortems show. */
#ifndef GT_TOOLS_MODEL_SPANS_STREAM_WORK_H
#define GT_TOOLS_MODEL_SPANS_STREAM_WORK_H

#include "tools/model/spans/work.h"

struct gt_stream_work {
    struct gt_stream_entry *stream;
    struct gt_work *first, *last; /* the pending work, in the order of the calls */
    /* The first pending work that no call has waited for, or NULL. */
    struct gt_work *first_unwaited;
    bool listed;               /* the stream is in its context's `first_unwaited` list */
    int64_t last_mark_ns;      /* the latest end mark of resolved work, as an event's host time */
    uint64_t last_marked_call; /* the call of the last work that was resolved with an end mark */
    int64_t last_end_ns;       /* the end of the last span */
    /* `gaps_at_call` plus `gaps_at_mark` of the last work that was resolved with an end mark. */
    uint64_t gaps;
    uint64_t history; /* a hash of the stream's recent work, which gt_likeness_of updates */
    bool has_finished;
    struct gt_op finished; /* the last queued operation that is known to have finished */
    /* Untimed operations that may not have finished, except those in some work's `followers`. */
    struct gt_untimed_run untimed_run;
    uint64_t untimed_ns;          /* when the newest untimed work was queued */
    uint64_t waited_ns;           /* a call has waited for all work that was queued by this time */
    struct gt_stream_work *older; /* next in the timeline's list of streams */
};

void gt_stream_work_push(struct gt_stream_work *pending, struct gt_work *work);
void gt_stream_work_remove(struct gt_stream_work *pending, struct gt_work *work);

/* Notes that `op` has finished, and so has everything queued before it on the stream. */
void gt_stream_work_note_finished(struct gt_stream_work *pending, const struct gt_op *op);
/* Notes that `op`, of the pending `work`, has no span and is not known to have finished. */
void gt_stream_work_note_untimed(struct gt_stream_work *pending, const struct gt_work *work,
                                 const struct gt_op *op);

/* Returns how long an operation should keep its stream, if similar work takes `typical_ns`. A
 * collective's earlier times are left out, since they include waits for other ranks. */
static inline uint64_t gt_stream_work_expected_ns(const struct gt_op *op, uint64_t typical_ns) {
    return op->is_communication || (op->kernel && op->kernel->is_collective) ? 0 : typical_ns;
}

/* Whether an operation that was queued after `work` on its stream is known to have finished. */
static inline bool gt_stream_work_has_passed(const struct gt_stream_work *pending,
                                             const struct gt_work *work) {
    return pending->has_finished && pending->finished.call.end_ns > gt_work_call(work)->end_ns;
}

/* Notes that a call waited for the stream: all work queued on it by `queued_ns` had finished at
 * `over_ns`. Work that has no deadline yet gets `over_ns` as its deadline. */
void gt_stream_work_wait(struct gt_stream_work *pending, uint64_t queued_ns, uint64_t over_ns);

/* Does what gt_stream_work_wait does, for every stream of the context. */
void gt_stream_work_wait_context(struct gt_context_entry *context, uint64_t queued_ns,
                                 uint64_t over_ns);

#endif
