/* The parts into which `gtrace control` has divided a trace, each with settings of its own. Most
 * traces have no changes, and are one part. */
#ifndef GT_TOOLS_MODEL_MODES_H
#define GT_TOOLS_MODEL_MODES_H

#include "tools/model/trace.h"

/* Takes a MODE record. They may come in any order, and more than once. Each comes before the calls
 * that it concerns. */
void gt_modes_add(struct gt_trace *trace, const struct gt_rec_mode *record);

/* Returns the latest change at or before a time, or NULL if there is none. */
const struct gt_mode_change *gt_mode_change_at(const struct gt_trace *trace, uint64_t time_ns);

static inline enum gt_timing_mode gt_timing_mode_at(const struct gt_trace *trace,
                                                    uint64_t time_ns) {
    const struct gt_mode_change *change =
        trace->change_count ? gt_mode_change_at(trace, time_ns) : NULL;
    return change ? change->mode : trace->mode;
}

/* Returns the bit 1 << mode for each timing mode that was in force between two times. */
unsigned gt_timing_modes_between(const struct gt_trace *trace, uint64_t from_ns, uint64_t to_ns);

/* Returns whether timing has been off in all of the trace that has been read. */
static inline bool gt_trace_is_untimed(const struct gt_trace *trace) {
    return trace->mode == GT_MODE_OFF &&
           (!trace->change_count ||
            gt_timing_modes_between(trace, 0, UINT64_MAX) == 1U << GT_MODE_OFF);
}

/* Returns whether recording was ever paused or resumed. That happens at any point of the program's
 * work, unlike the ends of a capture range. */
bool gt_trace_was_switched(const struct gt_trace *trace);

#endif
