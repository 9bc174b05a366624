/* The steps of one run, as the comparison needs them: their time and idle time, with their noise.
 */
#ifndef GT_TOOLS_ANALYZE_DIFF_RUN_STEPS_H
#define GT_TOOLS_ANALYZE_DIFF_RUN_STEPS_H

#include "tools/base/spill.h"
#include "tools/query/steps.h"

enum gt_step_measure {
    GT_STEP_TIME,
    GT_STEP_IDLE,
    GT_STEP_MEASURES,
};

/* One measure of a process's steady steps. */
struct gt_step_mean {
    uint64_t count, total_ns;
    double median_ns;
    /* The mean leaves out `disturbed` steps: the one stretch, if any, that was far slower than all
     * the others. */
    double ns;
    uint64_t disturbed;
    double variance, allowance_ns; /* of the mean */
    enum gt_certainty certainty;
};

/* A zeroed structure has no processes. */
struct gt_run_steps {
    bool keeps_holdups; /* the caller may set it: the means then leave no steps out */
    /* Each is that of the process in which it is largest. */
    struct gt_step_mean means[GT_STEP_MEASURES];
    double unknown_ns; /* the most time of a step in which a process's work has no times */
    /* The processes that have steps, and the sums of their steps and of their steady steps. */
    size_t processes;
    uint64_t count, steady_count;
    unsigned modes; /* a bit for the gt_timing_mode of each */

    /* The GPU work of all processes, and of those without steps. */
    struct gt_process_work {
        double ops, ns;
    } work, work_without;
    char *why_none; /* for the first process that has work but no steps */
};

/* Returns whether the process's steps count. Those of a process with replays do not. */
bool gt_run_steps_add(struct gt_run_steps *run, const struct gt_steps *steps,
                      const struct gt_trace *trace, struct gt_process_work work,
                      struct gt_spill *spill);

/* Returns why the run cannot be compared by the step, or NULL. A process that does very little of
 * the run's GPU work, such as a launcher, needs no steps. */
const char *gt_run_steps_why_none(const struct gt_run_steps *run);

/* Returns false if so much of a step is work without times that its idle time is not known. */
bool gt_run_steps_know_idle(const struct gt_run_steps *run);

void gt_run_steps_free(struct gt_run_steps *run);

/* How a measure changed between two runs. */
struct gt_step_change {
    double ns, noise_ns;
    double allowance_ns; /* the part of the noise that more steps would not reduce */
};

struct gt_step_change gt_step_change_of(const struct gt_run_steps runs[2],
                                        enum gt_step_measure measure);
const char *gt_step_measure_name(enum gt_step_measure measure);

#endif
