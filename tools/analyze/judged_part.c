#include "tools/analyze/judged_part.h"

#include <string.h>

#include "tools/base/numbers.h"

enum {
    FEWEST_STEPS = 4,
    /* The loop must have this many times the GPU time of all other work. */
    LOOP_WEIGHT = 4,
};

static uint64_t bucket_of(const struct gt_judged_part *part, uint64_t time_ns) {
    return gt_saturating_sub(time_ns, part->origin_ns) >> part->shift;
}

void gt_judged_part_add_op(struct gt_judged_part *part, const struct gt_op *op) {
    uint64_t *work_ns = part->work_ns;
    if (op->is_within_launch || op->quality == GT_IN_GRAPH) {
        return;
    }
    part->origin_ns = part->origin_ns ? part->origin_ns : op->call.start_ns;
    for (; bucket_of(part, op->call.start_ns) >= GT_WORK_BUCKETS; part->shift++) {
        for (size_t i = 0; i < GT_WORK_BUCKETS / 2; i++) {
            work_ns[i] = work_ns[2 * i] + work_ns[2 * i + 1];
        }
        memset(work_ns + GT_WORK_BUCKETS / 2, 0, sizeof part->work_ns / 2);
    }
    work_ns[bucket_of(part, op->call.start_ns)] += gt_op_ns(op) + 1;
}

bool gt_steps_stand_for_run(const struct gt_judged_part *part, const struct gt_steps *steps,
                            bool is_python) {
    if (steps->steady_count < FEWEST_STEPS) {
        return false;
    }
    uint64_t first = bucket_of(part, gt_steps_get(steps, 0)->host_start_ns);
    uint64_t last = bucket_of(part, gt_steps_get(steps, steps->count - 1)->host_end_ns);
    uint64_t inside_ns = 0;
    uint64_t outside_ns = 0;
    for (size_t i = 0; i < GT_WORK_BUCKETS; i++) {
        *(i >= first && i <= last ? &inside_ns : &outside_ns) += part->work_ns[i];
    }
    return is_python || outside_ns <= inside_ns / LOOP_WEIGHT;
}

void gt_judged_part_set_steps(struct gt_judged_part *part, const struct gt_steps *steps,
                              const struct gt_trace *trace) {
    uint64_t end = steps->count;
    while (end > 1 && gt_steps_get(steps, end - 1)->phase != GT_STEP_STEADY) {
        end--;
    }
    part->steps = steps;
    part->from_ns = steps->steady_host_start_ns;
    part->to_ns = gt_steps_get(steps, end - 1)->host_end_ns;
    part->has_breaks = trace->windows > 1;
}
