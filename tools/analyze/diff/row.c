#include "tools/analyze/diff/row.h"

#include <math.h>

/* The noise in the time that is assumed for operations without one, as a fraction of that time. */
static const double assumed_share = 0.15;

static void end_step(struct gt_step_series *series) {
    series->sum += series->current;
    series->squares += series->current * series->current;
    series->current = 0;
}

/* An item that comes late counts in the current step, which only makes the spread larger. */
void gt_steady_sum_place(struct gt_steady_sum *steady, uint64_t step, uint64_t ns) {
    if (step > steady->step) {
        steady->step = step;
        end_step(&steady->ns);
        end_step(&steady->count);
    }
    steady->ns.current += (double)ns;
    steady->count.current++;
}

static double spread_of(struct gt_step_series *series, double steps) {
    end_step(series);
    return fmax(0, series->squares / steps - pow(series->sum / steps, 2));
}

static struct gt_amount amount_of(const struct gt_noisy_sum *sum) {
    return (struct gt_amount){.count = (double)sum->group.count,
                              .missing = (double)sum->group.coverage.missing,
                              .in_graphs = (double)sum->in_graphs,
                              .ns = (double)gt_group_total(&sum->group),
                              .variance = sum->variance,
                              .allowance_ns = sum->allowance_ns};
}

static void add_amount(struct gt_amount *into, const struct gt_amount *from, double weight) {
    into->count += weight * from->count;
    into->missing += weight * from->missing;
    into->in_graphs += weight * from->in_graphs;
    into->ns += weight * from->ns;
    into->assumed_ns += weight * from->assumed_ns;
    into->variance += weight * weight * from->variance;
    into->allowance_ns += weight * from->allowance_ns;
    into->ns_spread += weight * from->ns_spread;
    into->count_spread += weight * from->count_spread;
}

void gt_diff_row_end_process(struct gt_diff_row *row, enum gt_side side, uint64_t steps) {
    struct gt_steady_sum *steady = &row->steady;
    if (steps && steady->sum.group.count) {
        struct gt_amount *amount = &row->amounts[GT_BY_STEP][side];
        const struct gt_amount all = amount_of(&steady->sum);
        add_amount(amount, &all, 1 / (double)steps);
        amount->ns_spread += spread_of(&steady->ns, (double)steps);
        amount->count_spread += spread_of(&steady->count, (double)steps);
    }
    gt_group_free(&steady->sum.group);
    *steady = (struct gt_steady_sum){0};
}

/* The time that is assumed for an item without one: the mean of the side's other items or, failing
 * that, of the other side's. */
static double assumed_mean_ns(const struct gt_diff_row *row, enum gt_side side) {
    const struct gt_group *group = &row->sums[side].group;
    return gt_group_mean(gt_group_value_count(group) ? group : &row->sums[!side].group);
}

void gt_diff_row_end_side(struct gt_diff_row *row, enum gt_side side, size_t processes) {
    struct gt_amount by_step = {0};
    add_amount(&by_step, &row->amounts[GT_BY_STEP][side], processes ? 1 / (double)processes : 0);
    row->amounts[GT_BY_STEP][side] = by_step;
    row->amounts[GT_BY_RUN][side] = amount_of(&row->sums[side]);
    for (int basis = GT_BY_RUN; basis <= GT_BY_STEP; basis++) {
        struct gt_amount *amount = &row->amounts[basis][side];
        amount->assumed_ns = amount->missing * assumed_mean_ns(row, side);
        amount->ns += amount->assumed_ns;
    }
}

/* The time of work inside graphs is already in the row of whole graph launches, so none is assumed
 * for it here. */
static void add_side(struct gt_diff_row *total, const struct gt_diff_row *row, enum gt_side side) {
    const struct gt_group *group = &row->sums[side].group;
    struct gt_group *all = &total->sums[side].group;
    struct gt_coverage coverage = group->coverage;
    double mean_ns = assumed_mean_ns(row, side);
    coverage.missing -= row->sums[side].in_graphs;
    gt_coverage_merge(&all->coverage, &coverage);
    all->count += group->count;
    all->measured.count += gt_group_value_count(group);
    all->measured.total = gt_saturating_add(all->measured.total, gt_group_total(group));
    for (int basis = GT_BY_RUN; basis <= GT_BY_STEP; basis++) {
        struct gt_amount amount = row->amounts[basis][side];
        amount.ns -= amount.in_graphs * mean_ns;
        amount.assumed_ns -= amount.in_graphs * mean_ns;
        add_amount(&total->amounts[basis][side], &amount, 1);
        /* Rows rise and fall together from step to step, so it is their deviations that add up. */
        struct gt_amount *sum = &total->amounts[basis][side];
        sum->ns_spread += 2 * sqrt(fmax(0, sum->ns_spread - amount.ns_spread) * amount.ns_spread);
        sum->count_spread +=
            2 * sqrt(fmax(0, sum->count_spread - amount.count_spread) * amount.count_spread);
        total->lacks_baseline[basis] |=
            side == GT_BEFORE && amount.missing > amount.in_graphs && mean_ns == 0;
    }
}

void gt_diff_row_add(struct gt_diff_row *total, const struct gt_diff_row *row) {
    add_side(total, row, GT_BEFORE);
    add_side(total, row, GT_AFTER);
}

bool gt_diff_row_is_comparable(const struct gt_diff_row *row) {
    return gt_group_value_count(&row->sums[GT_BEFORE].group) &&
           gt_group_value_count(&row->sums[GT_AFTER].group);
}

static const char *verdict_of(const struct gt_diff_row *row, double count_noise) {
    bool was = row->sums[GT_BEFORE].group.count;
    bool is = row->sums[GT_AFTER].group.count;
    double more =
        gt_diff_row_amount(row, GT_AFTER)->count - gt_diff_row_amount(row, GT_BEFORE)->count;
    if (!was || !is) {
        return is ? "new" : was ? "gone" : "";
    }
    if (gt_diff_row_is_comparable(row) && fabs(row->change_ns) > row->noise_ns) {
        return row->change_ns > 0 ? "slower" : "faster";
    }
    return more > count_noise ? "more" : -more > count_noise ? "fewer" : "";
}

/* Steps need not be alike: a program may save its state in every tenth. The mean of its first N
 * steps then differs from that of its first M, with a variance of spread * |1/N - 1/M|. */
void gt_diff_row_compare(struct gt_diff_row *row, enum gt_basis basis, const double steps[2]) {
    static const double rounding = 1e-6;
    const struct gt_amount *by_step = row->amounts[GT_BY_STEP];
    bool is_in_steps = by_step[GT_BEFORE].count > 0 || by_step[GT_AFTER].count > 0;
    row->basis = is_in_steps || !row->key.name ? basis : GT_BY_RUN;
    const struct gt_amount *before = gt_diff_row_amount(row, GT_BEFORE);
    const struct gt_amount *after = gt_diff_row_amount(row, GT_AFTER);
    double unshared =
        row->basis == GT_BY_STEP ? fabs(1 / steps[GT_BEFORE] - 1 / steps[GT_AFTER]) : 0;
    double variance =
        before->variance + after->variance + unshared * fmax(before->ns_spread, after->ns_spread);
    row->change_ns = after->ns - before->ns;
    row->noise_ns = 3 * sqrt(variance) + fmin(before->allowance_ns, after->allowance_ns) +
                    assumed_share * (before->assumed_ns + after->assumed_ns);
    row->verdict = verdict_of(
        row, 3 * sqrt(unshared * fmax(before->count_spread, after->count_spread)) + rounding);
}

const char *gt_diff_row_name(const struct gt_diff_row *row) {
    return row->key.name                         ? row->key.name->text
           : row->key.category == GT_DIFF_KERNEL ? "all kernels"
                                                 : "all memory operations";
}
