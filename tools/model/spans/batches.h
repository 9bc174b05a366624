/* Joins collectives to the work that ran them, and passes them to the visitor (collective.h).
 *
 * A batch has COLLECTIVE records, a BATCH_WORK record ahead of each piece of its work, and a
 * BATCH_END. It is kept until all those have arrived, its calls have returned, and its work has
 * been resolved. */
#ifndef GT_TOOLS_MODEL_SPANS_BATCHES_H
#define GT_TOOLS_MODEL_SPANS_BATCHES_H

#include "tools/model/spans/work.h"

/* The caller sets the first two fields, and zeroes the rest. */
struct gt_batches {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_idmap by_id;
    struct gt_idmap by_open_call; /* by the id of their call of NCCL that has not returned */
    struct gt_idmap ties;         /* lists of BATCH_WORK records, by the id of the work's call */
    struct gt_idmap newest;       /* the id of each communicator's newest batch, by its index */
    uint64_t gaps;
};

/* `call` is what the record says of the collective's call. */
void gt_batches_add_collective(struct gt_batches *batches, const struct gt_rec_collective *record,
                               const struct gt_call *call);

/* Adds a call of NCCL or RCCL that has returned. */
void gt_batches_add_call(struct gt_batches *batches, const struct gt_call *call);

/* Handles BATCH_WORK, BATCH_END and GAP records, and ignores all others. */
void gt_batches_add_other(struct gt_batches *batches, const struct gt_record *record);

/* Returns whether the work of this call runs collectives. */
static inline bool gt_batches_await(const struct gt_batches *batches, uint64_t call) {
    return batches->ties.count && gt_idmap_get(&batches->ties, call);
}

/* Adds such work, once its operations have their qualities. `node_spans` is NULL unless it is a
 * graph launch that was timed node by node. `is_over` says that it is known to have finished. */
void gt_batches_resolve(struct gt_batches *batches, const struct gt_work *work,
                        const struct gt_span *node_spans, bool is_over);

/* Visits the collectives that are left, and frees the memory. All work must have been resolved. */
void gt_batches_finish(struct gt_batches *batches);

#endif
