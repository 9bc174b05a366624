/* Works out the times and figures of the steps into which a sequence has been cut. */
#ifndef GT_TOOLS_QUERY_STEP_TIMES_H
#define GT_TOOLS_QUERY_STEP_TIMES_H

#include "tools/query/loop_step.h"
#include "tools/query/step_cuts.h"

enum {
    /* A wait that starts later than this after the last step's work is no part of the step. */
    GT_LATE_WAIT_NS = 100 * 1000
};

struct gt_step_times {
    /* The caller sets these. */
    const struct gt_trace *trace;
    struct gt_step_events *events;
    const struct gt_loop *loop;
    struct gt_step_cuts *cuts;
    struct gt_sites *sites; /* may be NULL */

    /* The GPU time of the launches in the steps, and of those after them. Each launch adds at least
     * 1, so that they can be compared without times too. */
    uint64_t within_ns, after_ns;
    int failure; /* the errno with which a temporary file failed, or 0 */
};

/* Adds a gt_loop_step for each step to `steps`. Each is steady or partial. */
void gt_step_times_measure(struct gt_step_times *times, struct gt_spill_array *steps);

/* A part of gt_step_times_measure. Without times, only a long wait shows how far behind the host
 * the GPU was. So this spreads such a wait over the steps before it. */
void gt_step_times_pace(struct gt_spill_array *steps);

#endif
