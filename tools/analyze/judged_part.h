/* Chooses the part of a run in which the rules look for lost time. It is the steady steps, if those
 * can stand for the run. Otherwise it is the whole run, less the start-up of a Python process. */
#ifndef GT_TOOLS_ANALYZE_JUDGED_PART_H
#define GT_TOOLS_ANALYZE_JUDGED_PART_H

#include "tools/query/steps.h"
#include "tools/query/time_order.h"

enum {
    GT_WORK_BUCKETS = 4096
};

/* A zeroed value is ready for gt_judged_part_add_op. */
struct gt_judged_part {
    /* The GPU time of the work, by when it was queued. Bucket i begins at origin_ns + (i << shift).
     */
    uint64_t work_ns[GT_WORK_BUCKETS];
    uint64_t origin_ns;
    unsigned shift;

    const struct gt_steps *steps; /* NULL unless the part is the steady steps */
    uint64_t from_ns, to_ns;
    bool has_breaks; /* other steps may lie between the steady ones */
};

void gt_judged_part_add_op(struct gt_judged_part *part, const struct gt_op *op);

/* Whether the steps can stand for the run. A native program may have other phases, each with faults
 * of its own. What a framework does before its loop is start-up, however much GPU work it is. */
bool gt_steps_stand_for_run(const struct gt_judged_part *part, const struct gt_steps *steps,
                            bool is_python);

/* Makes the part the steady steps, which must outlive it. */
void gt_judged_part_set_steps(struct gt_judged_part *part, const struct gt_steps *steps,
                              const struct gt_trace *trace);

/* Work belongs to the step of its call. Without steps, set `from_ns` to the end of start-up. */
static inline bool gt_judged_part_has(const struct gt_judged_part *part,
                                      const struct gt_activity *activity) {
    uint64_t call_ns = activity->call_start_ns;
    if (!part->steps) {
        return activity->start_ns >= part->from_ns;
    }
    if (!part->has_breaks) {
        return call_ns >= part->from_ns && call_ns < part->to_ns;
    }
    const struct gt_loop_step *step = gt_steps_of_call(part->steps, call_ns);
    return step && step->phase == GT_STEP_STEADY;
}

#endif
