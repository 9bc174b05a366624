#include "tools/report/group.h"

#include <string.h>

void gt_group_free(struct gt_group *group) {
    gt_distribution_free(&group->measured);
    gt_distribution_free(&group->inferred);
    gt_distribution_free(&group->samples);
}

/* Returns how many operations each measured one stands for under full timing. */
static uint64_t timed_weight(const struct gt_group *group) {
    uint64_t timed = group->measured.count - group->samples.count;
    return 1 + (timed ? (group->skipped_nodes + timed / 2) / timed : 0);
}

/* Returns how many more than that each sample stands for, or 0 if that does not matter. */
static uint64_t sample_weight(const struct gt_group *group) {
    uint64_t samples = group->samples.count;
    return group->has_apart && samples && samples < group->measured.count
               ? gt_saturating_sub(1 + (group->unsampled + samples / 2) / samples,
                                   timed_weight(group))
               : 0;
}

uint64_t gt_group_value_count(const struct gt_group *group) {
    return gt_saturating_add(group->measured.count, group->inferred.count);
}

uint64_t gt_group_total(const struct gt_group *group) {
    return gt_saturating_add(group->measured.total, group->inferred.total);
}

double gt_group_mean(const struct gt_group *group) {
    uint64_t count = gt_group_value_count(group);
    if (!group->inferred.count && sample_weight(group)) {
        struct gt_distribution values = gt_group_spread(group);
        return (double)values.total / (double)values.count;
    }
    return count ? (double)gt_group_total(group) / (double)count : 0;
}

struct gt_distribution gt_group_spread(const struct gt_group *group) {
    uint64_t weight = sample_weight(group);
    if (weight) {
        return gt_distribution_with(&group->measured, timed_weight(group), &group->samples, weight);
    }
    return group->measured.count ? group->measured : group->inferred;
}

/* Makes an estimate of a figure that is no more than the floor, since no reading gave it. */
static enum gt_certainty unless_floor(const struct gt_group *group, double figure,
                                      enum gt_certainty certainty) {
    bool is_floor = figure + 1 <= (double)group->floor_plus_1;
    return is_floor && certainty == GT_CERTAIN ? GT_ESTIMATE : certainty;
}

enum gt_certainty gt_group_total_certainty(const struct gt_group *group) {
    return unless_floor(
        group, gt_group_mean(group),
        gt_coverage_of_total(&group->coverage, group->count, gt_group_total(group)));
}

enum gt_certainty gt_group_mean_certainty(const struct gt_group *group) {
    return unless_floor(group, gt_group_mean(group),
                        gt_coverage_of_mean(&group->coverage, group->count, gt_group_total(group)));
}

enum gt_certainty gt_group_spread_certainty(const struct gt_group *group) {
    return sample_weight(group)
               ? GT_ESTIMATE
               : gt_coverage_of_spans(&group->coverage, group->count, gt_group_total(group));
}

struct gt_extremes gt_group_extremes(const struct gt_group *group) {
    struct gt_distribution values = gt_group_spread(group);
    if (!values.count) {
        return (struct gt_extremes){0};
    }
    double mean = gt_group_mean(group);
    bool lacks_samples = group->has_apart && group->unsampled && !group->samples.count;
    bool widens = group->measured.count && group->inferred.count &&
                  (mean < (double)values.min || mean > (double)values.max || lacks_samples);
    if (widens) {
        values.min = gt_min(values.min, group->inferred.min);
        values.max = gt_max(values.max, group->inferred.max);
        values.count = gt_group_value_count(group);
        values.total = gt_group_total(group);
        values.squares = group->measured.squares + group->inferred.squares;
    }
    enum gt_certainty certainty =
        widens ? GT_ESTIMATE
               : gt_coverage_of_spans(&group->coverage, group->count, gt_group_total(group));
    return (struct gt_extremes){
        .min = values.min,
        .max = values.max,
        .deviation = gt_distribution_deviation(&values),
        .are_widened = widens,
        .of_min = unless_floor(group, (double)values.min, certainty),
        .of_max = unless_floor(group, (double)values.max, certainty),
        .of_deviation = unless_floor(group, (double)values.max,
                                     widens ? GT_ESTIMATE : gt_group_spread_certainty(group)),
    };
}

double gt_group_percent(const struct gt_group *group, double sum) {
    return sum > 0 ? 100 * (double)gt_group_total(group) / sum : 0;
}

int gt_group_order(const struct gt_group *a, const struct gt_group *b) {
    if (gt_group_total(a) != gt_group_total(b)) {
        return gt_group_total(a) > gt_group_total(b) ? -1 : 1;
    }
    if (a->count != b->count) {
        return a->count > b->count ? -1 : 1;
    }
    return strcmp(a->name->text, b->name->text);
}

void gt_group_print_total(const struct gt_group *group, struct gt_table *table) {
    if (gt_group_value_count(group)) {
        gt_table_qualify(table, gt_group_total_certainty(group));
        gt_table_integer(table, gt_group_total(group));
    } else {
        gt_table_skip(table, 1);
    }
}

void gt_group_print_extremes(const struct gt_extremes *extremes, struct gt_table *table) {
    gt_table_qualify(table, extremes->of_min);
    gt_table_integer(table, extremes->min);
    gt_table_qualify(table, extremes->of_max);
    gt_table_integer(table, extremes->max);
}

void gt_group_print_spread(const struct gt_group *group, struct gt_table *table) {
    struct gt_distribution distribution = gt_group_spread(group);
    if (!distribution.count) {
        gt_table_skip(table, 5);
        return;
    }
    struct gt_extremes extremes = gt_group_extremes(group);
    /* The inferred values were not kept. If they are most of the values, their mean stands in. */
    double median = extremes.are_widened && group->inferred.count > group->measured.count
                        ? (double)group->inferred.total / (double)group->inferred.count
                        : gt_distribution_median(&distribution);
    gt_table_qualify(table, gt_group_mean_certainty(group));
    gt_table_real(table, gt_group_mean(group));
    gt_table_qualify(table, unless_floor(group, median, extremes.of_deviation));
    gt_table_real(table, median);
    gt_group_print_extremes(&extremes, table);
    gt_table_qualify(table, extremes.of_deviation);
    gt_table_real(table, extremes.deviation);
}

void gt_group_print_times(const struct gt_group *group, double sum, struct gt_table *table) {
    if (gt_group_value_count(group)) {
        gt_table_real(table, gt_group_percent(group, sum));
    } else {
        gt_table_skip(table, 1);
    }
    gt_group_print_total(group, table);
    gt_table_integer(table, group->count);
    gt_group_print_spread(group, table);
}
