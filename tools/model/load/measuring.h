/* Builds a gt_measurement from the records of a replayed launch. */
#ifndef GT_TOOLS_MODEL_LOAD_MEASURING_H
#define GT_TOOLS_MODEL_LOAD_MEASURING_H

#include "tools/model/measurement.h"

/* Holds one measurement at a time, because a process replays one launch at a time. The caller sets
 * `trace` and `visitor`, and zeroes the rest. */
struct gt_measuring {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_rec_replay replay; /* its `call` is 0 while no measurement is in progress */
    struct gt_value *values;
    size_t count, capacity;
    uint64_t stream;
};

/* Whether the measurement in progress belongs to the call with this id. */
static inline bool gt_measuring_is_of(const struct gt_measuring *measuring, uint64_t call) {
    return call == measuring->replay.call && call;
}

/* Adds a record to the measurement in progress. Call this for a REPLAY record, and then for every
 * record until `replay.call` is 0 again. `call` is the last CALL record. The measurement goes to
 * the visitor when its LAUNCH record arrives. */
void gt_measuring_add(struct gt_measuring *measuring, const struct gt_record *record,
                      const struct gt_call *call);
void gt_measuring_free(struct gt_measuring *measuring);

#endif
