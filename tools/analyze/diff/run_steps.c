/* Neighbouring steps are not independent: a slow host delays several, and one that is held up lets
 * the next catch up. So a mean's error is taken from the means of a few stretches of steps. */
#include "tools/analyze/diff/run_steps.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/distribution.h"
#include "tools/model/modes.h"

enum {
    STRETCHES = 5,
};

/* How much each share of a step may differ between runs of one program. Idle time and communication
 * depend on the host and on other ranks. */
static const double allowed[GT_SHARE_COUNT] = {[GT_SHARE_KERNELS] = 0.02,
                                               [GT_SHARE_COPIES] = 0.15,
                                               [GT_SHARE_COMMUNICATION] = 0.5,
                                               [GT_SHARE_UNKNOWN] = 0.5,
                                               [GT_SHARE_IDLE] = 0.5};
static const double allowed_ns = 2000;
/* Processes without steps may do this share of a run's GPU work. */
static const double most_without_steps = 0.05;

struct stretch {
    double count, ns[GT_STEP_MEASURES], allowance_ns[GT_STEP_MEASURES];
};

/* A slow copy makes a step longer, but does not make the GPU idle. */
static double allowance_of(const struct gt_step_figures *step, enum gt_step_measure measure) {
    double ns = allowed_ns;
    for (int share = 0; share < GT_SHARE_COUNT; share++) {
        if (measure != GT_STEP_IDLE || share != GT_SHARE_COPIES) {
            ns += allowed[share] * (double)step->shares_ns[share];
        }
    }
    return ns;
}

static double mean_of(const struct stretch *stretch, enum gt_step_measure measure) {
    return stretch->ns[measure] / stretch->count;
}

static int by_step_time(const void *left, const void *right) {
    double a = mean_of(left, GT_STEP_TIME);
    double b = mean_of(right, GT_STEP_TIME);
    return (a > b) - (a < b);
}

/* Sorts the stretches, and returns how many of them count. The slowest is left out if it is further
 * from the next than all the others are from each other, and by more than the allowance. */
static size_t undisturbed(struct stretch *stretches, size_t count) {
    if (count < STRETCHES) {
        return count;
    }
    qsort(stretches, count, sizeof *stretches, by_step_time);
    double next_ns = mean_of(&stretches[count - 2], GT_STEP_TIME);
    double gap_ns = mean_of(&stretches[count - 1], GT_STEP_TIME) - next_ns;
    return count -
           (gap_ns > next_ns - mean_of(stretches, GT_STEP_TIME) &&
            gap_ns > stretches[count - 2].allowance_ns[GT_STEP_TIME] / stretches[count - 2].count);
}

static void take_mean(struct gt_step_mean *mean, const struct stretch *stretches, size_t count,
                      enum gt_step_measure measure) {
    double steps = 0;
    for (size_t i = 0; i < count; i++) {
        steps += stretches[i].count;
    }
    for (size_t i = 0; i < count; i++) {
        mean->ns += stretches[i].ns[measure] / steps;
        mean->allowance_ns += stretches[i].allowance_ns[measure] / steps;
    }
    for (size_t i = 0; count > 1 && i < count; i++) {
        mean->variance +=
            pow(mean_of(&stretches[i], measure) - mean->ns, 2) / (double)(count * (count - 1));
    }
    mean->disturbed = mean->count - (uint64_t)steps;
}

static void add_means(struct gt_run_steps *run, const struct gt_steps *steps,
                      struct gt_spill *spill) {
    struct gt_distribution values[GT_STEP_MEASURES] = {{.spill = spill}, {.spill = spill}};
    struct stretch stretches[STRETCHES] = {{0}};
    size_t count = gt_min(steps->steady_count, STRETCHES);
    for (uint64_t index = 0, seen = 0; index < steps->count && seen < steps->steady_count;
         index++) {
        const struct gt_loop_step *step = gt_steps_get(steps, index);
        if (!step || step->phase != GT_STEP_STEADY) {
            continue;
        }
        const uint64_t ns[GT_STEP_MEASURES] = {step->figures.ns,
                                               step->figures.shares_ns[GT_SHARE_IDLE]};
        struct stretch *stretch = &stretches[seen++ * count / steps->steady_count];
        stretch->count++;
        for (int measure = 0; measure < GT_STEP_MEASURES; measure++) {
            stretch->ns[measure] += (double)ns[measure];
            stretch->allowance_ns[measure] += allowance_of(&step->figures, measure);
            gt_distribution_add(&values[measure], ns[measure]);
        }
    }
    /* Steps are missing only if their temporary file failed, which the caller finds out. */
    bool is_whole = values[0].count == steps->steady_count;
    count = !is_whole ? 0 : run->keeps_holdups ? count : undisturbed(stretches, count);
    for (int measure = 0; measure < GT_STEP_MEASURES; measure++) {
        struct gt_step_mean mean = {.count = values[measure].count,
                                    .total_ns = values[measure].total,
                                    .median_ns =
                                        is_whole ? gt_distribution_median(&values[measure]) : 0,
                                    .certainty = steps->certainty};
        take_mean(&mean, stretches, count, measure);
        if (mean.ns >= run->means[measure].ns) {
            run->means[measure] = mean;
        }
        gt_distribution_free(&values[measure]);
    }
}

bool gt_run_steps_add(struct gt_run_steps *run, const struct gt_steps *steps,
                      const struct gt_trace *trace, struct gt_process_work work,
                      struct gt_spill *spill) {
    const char *why_none =
        gt_trace_has_replays(trace) ? "replays held the program up" : steps->why_none;
    run->work.ops += work.ops;
    run->work.ns += work.ns;
    if (why_none) {
        run->work_without.ops += work.ops;
        run->work_without.ns += work.ns;
        if (!run->why_none && work.ops > 0) {
            struct gt_builder text = {0};
            gt_builder_put(&text, why_none);
            if (trace->member->job->count > 1) {
                gt_builder_printf(&text, " in %s", trace->member->label);
            }
            run->why_none = gt_builder_take(&text);
        }
        return false;
    }
    run->processes++;
    run->count += steps->count;
    run->steady_count += steps->steady_count;
    run->modes |= gt_timing_modes_between(trace, steps->steady_start_ns, steps->end_ns);
    run->unknown_ns = fmax(run->unknown_ns, (double)steps->sums.shares_ns[GT_SHARE_UNKNOWN] /
                                                (double)steps->steady_count);
    add_means(run, steps, spill);
    return true;
}

const char *gt_run_steps_why_none(const struct gt_run_steps *run) {
    if (run->processes && run->work_without.ops <= most_without_steps * run->work.ops &&
        run->work_without.ns <= most_without_steps * run->work.ns) {
        return NULL;
    }
    return run->why_none ? run->why_none : "it has no GPU work";
}

bool gt_run_steps_know_idle(const struct gt_run_steps *run) {
    return run->unknown_ns <= 0.01 * run->means[GT_STEP_TIME].ns;
}

void gt_run_steps_free(struct gt_run_steps *run) {
    free(run->why_none);
}

struct gt_step_change gt_step_change_of(const struct gt_run_steps runs[2],
                                        enum gt_step_measure measure) {
    const struct gt_step_mean *before = &runs[0].means[measure];
    const struct gt_step_mean *after = &runs[1].means[measure];
    double allowance_ns = fmin(before->allowance_ns, after->allowance_ns);
    return (struct gt_step_change){.ns = after->ns - before->ns,
                                   .noise_ns =
                                       allowance_ns + 3 * sqrt(before->variance + after->variance),
                                   .allowance_ns = allowance_ns};
}

const char *gt_step_measure_name(enum gt_step_measure measure) {
    return measure == GT_STEP_TIME ? "step time" : "idle time";
}
