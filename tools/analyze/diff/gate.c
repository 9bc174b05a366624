/* The gates of --fail-above and --fail-step-above. */
#include <inttypes.h>
#include <math.h>

#include "tools/analyze/diff/comparison.h"
#include "tools/analyze/diff/diff.h"
#include "tools/base/duration.h"
#include "tools/base/text.h"
#include "tools/model/times.h"

#define CANNOT_JUDGE_WORK "--fail-above cannot judge: "
#define CANNOT_JUDGE_STEPS "--fail-step-above cannot judge: "

enum {
    /* Fewer steady steps than this do not show how much they vary. */
    LEAST_STEPS = 4,
};

/* A change smaller than this fraction of all GPU time is never called a regression. */
static const double least_weight = 0.001;

static struct gt_short_text time_text(double ns, enum gt_certainty certainty) {
    struct gt_short_text text;
    snprintf(text.text, sizeof text.text, "%s%.20s", gt_certainty_sign(certainty),
             gt_duration_of((uint64_t)fmin(fmax(ns, 0), (double)GT_MAX_TIME_NS)).text);
    return text;
}

static struct gt_short_text amount_text(const struct gt_diff_row *row, enum gt_side side) {
    const struct gt_group *group = &row->sums[side].group;
    return time_text(gt_diff_row_amount(row, side)->ns,
                     group->count ? gt_group_mean_certainty(group) : GT_CERTAIN);
}

static bool name_if_regressed(const struct gt_diff *diff, const struct gt_diff_row *row,
                              double share) {
    const struct gt_amount *before = gt_diff_row_amount(row, GT_BEFORE);
    double ns = row->change_ns;
    double all_ns = gt_diff_row_amount(&diff->totals[GT_DIFF_KERNEL], GT_BEFORE)->ns +
                    gt_diff_row_amount(&diff->totals[GT_DIFF_MEMORY], GT_BEFORE)->ns;
    /* Work that BEFORE lacks, or has only outside its steps, has no earlier time to be a share of.
     */
    bool is_new = before->count == 0 && all_ns > 0;
    bool is_judged = row->key.category != GT_DIFF_CALL && row->basis == diff->basis &&
                     (is_new ? !row->key.name : gt_diff_row_is_comparable(row)) &&
                     !row->lacks_baseline[row->basis] &&
                     !(row->is_graph && diff->mixes_graph_timing);
    bool regressed = is_judged && ns > row->noise_ns &&
                     ns > share * (is_new ? all_ns : before->ns) && ns > least_weight * all_ns;
    if (regressed) {
        gt_note("regression: %s went from %s to %s%s", gt_diff_row_name(row),
                amount_text(row, GT_BEFORE).text, amount_text(row, GT_AFTER).text,
                row->basis == GT_BY_STEP ? " a step" : "");
    }
    return regressed;
}

static bool name_work_regressions(const struct gt_diff *diff, double share) {
    bool any = name_if_regressed(diff, &diff->totals[GT_DIFF_KERNEL], share);
    any |= name_if_regressed(diff, &diff->totals[GT_DIFF_MEMORY], share);
    for (size_t i = 0; i < diff->rows.count; i++) {
        any |= name_if_regressed(diff, diff->rows.items[i], share);
    }
    return any;
}

/* Fails if a regression could be hiding in operations of this row that have no time. */
static bool check_row(const struct gt_diff *diff, const struct gt_diff_row *row, enum gt_side side,
                      struct gt_error *error) {
    const struct gt_noisy_sum *sum = &row->sums[side];
    const struct gt_amount *amount = gt_diff_row_amount(row, side);
    uint64_t untimed = sum->group.coverage.missing - sum->in_graphs;
    if (untimed && amount->missing > amount->in_graphs) {
        return gt_fail(error, GT_ERROR_FILE,
                       CANNOT_JUDGE_WORK "in the %s, %" PRIu64 " of %" PRIu64 " operations %s: %s",
                       gt_side_name(diff, side), sum->unfinished ? sum->unfinished : untimed,
                       sum->group.count, sum->unfinished ? "never finished" : "have no time",
                       gt_diff_row_name(row));
    }
    return amount->in_graphs == 0 || gt_group_value_count(&sum->group) ||
           gt_fail(error, GT_ERROR_FILE,
                   CANNOT_JUDGE_WORK "in the %s, work inside graphs has no time of its own: %s",
                   gt_side_name(diff, side), gt_diff_row_name(row));
}

static bool check_work(const struct gt_diff *diff, struct gt_error *error) {
    if (!gt_diff_row_is_comparable(&diff->totals[GT_DIFF_KERNEL]) &&
        !gt_diff_row_is_comparable(&diff->totals[GT_DIFF_MEMORY])) {
        return gt_fail(error, GT_ERROR_FILE,
                       CANNOT_JUDGE_WORK "one run has no GPU work with times");
    }
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct gt_diff_row *row = diff->rows.items[i];
        if (row->key.category != GT_DIFF_CALL && row->basis == diff->basis &&
            (!check_row(diff, row, GT_BEFORE, error) || !check_row(diff, row, GT_AFTER, error))) {
            return false;
        }
    }
    return true;
}

/* Fails if the steps' times could show a regression that is none, or hide one. */
static bool check_steps_compare(const struct gt_diff *diff, struct gt_error *error) {
    if (!diff->has_steps) {
        return gt_fail(error, GT_ERROR_FILE, CANNOT_JUDGE_STEPS "%s", diff->step_problem);
    }
    if (diff->steps[GT_BEFORE].modes != diff->steps[GT_AFTER].modes) {
        return gt_fail(error, GT_ERROR_FILE,
                       CANNOT_JUDGE_STEPS "the runs were recorded with different values of "
                                          "--timing, which changes a step's time");
    }
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        const struct gt_run_steps *run = &diff->steps[side];
        const struct gt_step_mean *time = &run->means[GT_STEP_TIME];
        if (time->count < LEAST_STEPS) {
            return gt_fail(error, GT_ERROR_FILE,
                           CANNOT_JUDGE_STEPS "it needs %d steady steps, and the %s has %" PRIu64,
                           LEAST_STEPS, gt_side_name(diff, side), time->count);
        }
        if (!gt_run_steps_know_idle(run)) {
            return gt_fail(error, GT_ERROR_FILE,
                           CANNOT_JUDGE_STEPS
                           "in the %s, %s of each step may be work that has no time",
                           gt_side_name(diff, side), time_text(run->unknown_ns, GT_CERTAIN).text);
        }
    }
    return true;
}

/* Whether a measure grew by more than its limit. Idle time grows whenever kernels get faster than
 * their host, so it does not count in a step that has clearly become faster. */
static bool is_above(const struct gt_diff *diff, enum gt_step_measure measure, double share) {
    const struct gt_step_change time = gt_step_change_of(diff->steps, GT_STEP_TIME);
    return gt_step_change_of(diff->steps, measure).ns >
               share * diff->steps[GT_BEFORE].means[GT_STEP_TIME].ns &&
           time.ns >= -time.noise_ns;
}

static void add_growth(struct gt_builder *text, const struct gt_diff *diff,
                       enum gt_step_measure measure) {
    const struct gt_step_mean *before = &diff->steps[GT_BEFORE].means[measure];
    const struct gt_step_mean *after = &diff->steps[GT_AFTER].means[measure];
    gt_builder_printf(text, "%s went from %s to %s%s", gt_step_measure_name(measure),
                      time_text(before->ns, before->certainty).text,
                      time_text(after->ns, after->certainty).text,
                      measure == GT_STEP_IDLE ? " a step" : "");
}

static bool name_step_regressions(const struct gt_diff *diff, double share) {
    bool any = false;
    for (int measure = 0; measure < GT_STEP_MEASURES; measure++) {
        const struct gt_step_change change = gt_step_change_of(diff->steps, measure);
        if (is_above(diff, measure, share) && change.ns > change.noise_ns) {
            struct gt_builder text = {0};
            add_growth(&text, diff, measure);
            gt_note("regression: %s", gt_builder_text(&text));
            gt_builder_free(&text);
            any = true;
        }
    }
    return any;
}

/* No regression shows. Fails if only the unevenness of the steps keeps one from showing, since more
 * steps would settle that. Growth within the allowance is what reruns show, and only gets a note.
 */
static bool check_step_noise(const struct gt_diff *diff, double share, struct gt_error *error) {
    bool ok = true;
    for (int measure = 0; ok && measure < GT_STEP_MEASURES; measure++) {
        const struct gt_step_change change = gt_step_change_of(diff->steps, measure);
        struct gt_builder text = {0};
        add_growth(&text, diff, measure);
        if (is_above(diff, measure, share) && change.ns > change.allowance_ns) {
            ok = gt_fail(error, GT_ERROR_FILE,
                         CANNOT_JUDGE_STEPS
                         "%s, but the steps vary too much to be sure; record more of them",
                         gt_builder_text(&text));
        } else if (is_above(diff, measure, share) && measure == GT_STEP_TIME) {
            gt_note("%s, which passes, since reruns of such a program can differ by %s",
                    gt_builder_text(&text), time_text(change.allowance_ns, GT_CERTAIN).text);
        }
        gt_builder_free(&text);
    }
    return ok;
}

/* A part that is missing from AFTER, or an operation without a time, can only hide a regression. So
 * one that shows regardless is real. A part that is missing from BEFORE could fake one. */
bool gt_diff_judge(const struct gt_diff *diff, struct gt_gates gates, bool *has_regressed,
                   struct gt_error *error) {
    bool gates_work = !isnan(gates.work);
    bool gates_steps = !isnan(gates.step);
    bool steps_compare = !gates_steps || check_steps_compare(diff, error);
    *has_regressed = false;
    if (!diff->extents[GT_BEFORE].gap) {
        *has_regressed |= gates_steps && steps_compare && name_step_regressions(diff, gates.step);
        *has_regressed |= gates_work && diff->basis == diff->options.basis &&
                          name_work_regressions(diff, gates.work);
    }
    if (*has_regressed) {
        return true;
    }
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        if (diff->extents[side].gap) {
            return gt_fail(error, GT_ERROR_FILE, "%s%s",
                           gates_work ? CANNOT_JUDGE_WORK : CANNOT_JUDGE_STEPS,
                           diff->extents[side].gap);
        }
    }
    if (!steps_compare) {
        return false;
    }
    if (diff->basis != diff->options.basis) {
        return gt_fail(error, GT_ERROR_FILE, CANNOT_JUDGE_WORK "%s", diff->step_problem);
    }
    return (!gates_work || check_work(diff, error)) &&
           (!gates_steps || check_step_noise(diff, gates.step, error));
}
