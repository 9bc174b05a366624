/* One stream's work that has not been handed on, and what is known to have finished there. */
#ifndef GT_TOOLS_MODEL_LANE_H
#define GT_TOOLS_MODEL_LANE_H

#include "tools/model/definitions.h"

/* What one call queued. */
struct gt_work {
    struct gt_call call;
    struct gt_stream_entry *stream;
    uint64_t timing, flags, stall_ns, expected_ops;
    bool has_start_mark, has_end_mark;
    int64_t start_mark_gpu_ns, end_mark_gpu_ns;
    uint64_t gaps;        /* how many came before its call, plus how many before its end mark */
    uint64_t deadline_ns; /* the return of the first call that waited for it, or 0 */
    struct gt_op *ops;    /* `&single` until there are two */
    size_t op_count, op_capacity;
    struct gt_op single;
    struct gt_work *previous, *next; /* on its lane */
    struct gt_work *next_marked;     /* in its context's queue */
};

struct gt_lane {
    struct gt_stream_entry *stream;
    struct gt_work *first, *last; /* in the order of their calls */
    struct gt_work *first_unwaited;
    bool listed; /* among its context's unwaited streams */
    int64_t last_mark_ns, last_end_ns;
    uint64_t gaps; /* of the work that `last_mark_ns` ended */
    bool has_finished;
    struct gt_op finished;
    /* Untimed operations that nothing shows to be over: */
    uint64_t unknown_count;
    struct gt_op first_unknown, last_unknown;
    struct gt_lane *older;
};

void gt_lane_push(struct gt_lane *lane, struct gt_work *work);
void gt_lane_remove(struct gt_lane *lane, struct gt_work *work);

void gt_lane_note_finished(struct gt_lane *lane, const struct gt_op *op);
void gt_lane_note_untimed(struct gt_lane *lane, const struct gt_op *op);

/* All that was queued by `queued_ns` was over at `over_ns`. */
void gt_lane_wait(struct gt_lane *lane, uint64_t queued_ns, uint64_t over_ns);
void gt_lane_wait_context(struct gt_context_entry *context, uint64_t queued_ns, uint64_t over_ns);

#endif
