/* Collectives that were captured in graphs. They run at each launch of the graph, so that is when
 * they get their sequence numbers and their records. Thread-safe. */
#ifndef GT_PRELOAD_COLLECTIVES_CAPTURED_H
#define GT_PRELOAD_COLLECTIVES_CAPTURED_H

#include "preload/record/call_record.h"

/* Returns an id for a call of NCCL, a collective or a batch. They rise. */
uint64_t gt_collectives_next_id(void);

/* Returns the `collectives` field for the first node that runs these, or 0 on failure. Those of
 * each communicator must be next to each other. */
uint64_t gt_captured_define(const struct gt_rec_collective *collectives, size_t count);

/* Returns the field for a further node that runs the same ones. */
static inline uint64_t gt_captured_continued(uint64_t collectives) {
    return collectives ? collectives | 1 : 0;
}

/* Notes the `collectives` field of a plan's node. Call it in the order of the nodes. */
void gt_captured_add_node(uint64_t plan, size_t index, uint64_t collectives);
void gt_captured_end_plan(uint64_t plan);

/* Numbers and records the collectives of a graph that this call has launched. Call it before the
 * call's own records are committed, and outside the recording window too. */
void gt_captured_launched(uint64_t plan, const struct gt_call_record *launch);

#endif
