/* A step of one run may hold two of the other's, as when gradients are accumulated over more
 * batches. Its time then says nothing of the program's speed. So steps compare only on some
 * evidence that they are the same: the user named them, both runs have as many, or they launch the
 * same kernels as often. An eager run and its graph pass the last test. */
#include "tools/analyze/diff/step_match.h"

#include <math.h>

#include "tools/base/duration.h"

/* Two counts are alike if the larger exceeds the smaller by no more than this factor. */
static const double alike = 1.1;
/* Kernels that both runs' steps have must make up this share of one run's, to tell anything. */
static const double least_shared = 0.2;

static bool are_alike(double a, double b) {
    return fmax(a, b) <= alike * fmin(a, b);
}

/* The kernels that the steps of both runs have. Each weighs as its share of a step's kernel time,
 * or of its launches if it has no times, in the run where that is larger. */
struct shared {
    double weight, alike_weight;
    double launches[2]; /* in a step, of the kernels whose counts are not alike */
};

static struct shared shared_kernels(const struct gt_diff *diff) {
    const struct gt_amount *all = diff->totals[GT_DIFF_KERNEL].amounts[GT_BY_STEP];
    struct shared shared = {0};
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct gt_diff_row *row = diff->rows.items[i];
        const struct gt_amount *sides = row->amounts[GT_BY_STEP];
        if (row->key.category != GT_DIFF_KERNEL || sides[GT_BEFORE].count == 0 ||
            sides[GT_AFTER].count == 0) {
            continue;
        }
        bool is_alike = are_alike(sides[GT_BEFORE].count, sides[GT_AFTER].count);
        double weight = 0;
        for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
            weight = fmax(weight, all[side].ns > 0 ? sides[side].ns / all[side].ns
                                                   : sides[side].count / all[side].count);
            shared.launches[side] += is_alike ? 0 : sides[side].count;
        }
        shared.weight += weight;
        shared.alike_weight += is_alike ? weight : 0;
    }
    return shared;
}

static void add_steps(struct gt_builder *text, const struct gt_diff *diff, enum gt_side side) {
    gt_builder_printf(text, "%.0f steps of %s", gt_diff_step_count(diff, side, false),
                      gt_duration_of((uint64_t)diff->steps[side].means[GT_STEP_TIME].ns).text);
}

char *gt_step_mismatch(const struct gt_diff *diff) {
    struct gt_builder text = {0};
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        const char *why_none = gt_run_steps_why_none(&diff->steps[side]);
        if (why_none) {
            gt_builder_printf(&text, "the %s has no steps: %s", gt_side_name(diff, side), why_none);
            return gt_builder_take(&text);
        }
    }
    const struct shared shared = shared_kernels(diff);
    bool shares_enough = shared.weight >= least_shared;
    if (diff->options.step_range || (diff->options.is_of_incident && shares_enough) ||
        are_alike(gt_diff_step_count(diff, GT_BEFORE, false),
                  gt_diff_step_count(diff, GT_AFTER, false)) ||
        (shares_enough && shared.alike_weight > shared.weight / 2)) {
        return NULL;
    }
    gt_builder_put(&text, "a step may not mean the same in both runs: ");
    add_steps(&text, diff, GT_BEFORE);
    gt_builder_put(&text, " became ");
    add_steps(&text, diff, GT_AFTER);
    if (shares_enough) {
        gt_builder_printf(&text, ", and %.4g launches in a step became %.4g of the same kernels",
                          shared.launches[GT_BEFORE], shared.launches[GT_AFTER]);
    } else {
        gt_builder_put(&text, ", with other kernels");
    }
    gt_builder_put(&text, "; record as many steps of each, or name their range with --step-range");
    return gt_builder_take(&text);
}
