/* What the writer remembers so that each segment can stand alone: the definitions in force and,
 * under a size limit, the allocations that are still live. */
#ifndef GT_PRELOAD_OUTPUT_SEGMENT_STATE_H
#define GT_PRELOAD_OUTPUT_SEGMENT_STATE_H

#include "formats/trace/encoder.h"
#include "formats/util/idmap.h"

/* Set the first two; the rest starts as zeros. */
struct gt_segment_state {
    struct gt_encoder *encoder;
    bool limited;
    uint64_t segment; /* from 1 */
    uint64_t pass;
    struct gt_idmap definitions, allocations;
    size_t retired;
    uint64_t call_start_ns, call_end_ns, call_stack; /* of the newest call */
    size_t next_restated, nodes_to_restate;
};

/* Encodes the record, after any definition that it needs and this segment lacks. */
void gt_segment_state_put(struct gt_segment_state *ledger, const struct gt_record *record);

/* Call gt_segment_state_restate until it returns false before putting anything more. */
void gt_segment_state_begin_segment(struct gt_segment_state *ledger);
bool gt_segment_state_restate(struct gt_segment_state *ledger);

/* After each complete pass over the buffers. */
void gt_segment_state_end_pass(struct gt_segment_state *ledger);

#endif
