/*
 * A group: the durations or sizes behind one row of a summary, and the cells that show their
 * statistics.
 */
#ifndef GT_TOOLS_REPORT_GROUP_H
#define GT_TOOLS_REPORT_GROUP_H

#include "tools/base/distribution.h"
#include "tools/model/coverage.h"
#include "tools/report/report.h"

/* A zeroed structure is an empty group. */
struct gt_group {
    const struct gt_name *name;
    const char *category; /* the text of nsys's Category column; set only by a tally */
    uint64_t count;       /* also counts untimed operations, which are in neither distribution */
    struct gt_distribution measured, inferred;
    struct gt_coverage coverage; /* all zeros unless the values are operations' times */
    uint64_t floor_plus_1;       /* the longest value of an operation that `is_at_floor`, or 0 */
    /* Of the operations under --timing=sampled: the values in `measured`, and how many had none. If
     * others were fully timed, the samples have to count for more than those. */
    struct gt_distribution samples;
    uint64_t unsampled;
    uint64_t skipped_nodes; /* full timing samples the nodes of graphs too, but more often */
    bool has_apart;         /* some operation was `is_apart` or `is_in_incident` */
};

/* Adds a measured value. With a NULL spill the values are not kept, so there is no median. */
static inline void gt_group_add(struct gt_group *group, uint64_t value, struct gt_spill *spill) {
    group->count = gt_saturating_add(group->count, 1);
    group->measured.spill = spill;
    gt_distribution_add(&group->measured, value);
}

/* Notes how an operation was timed. `value` is what it has added to `measured`, if it has a span.
 */
static inline void gt_group_add_mode(struct gt_group *group, const struct gt_op *op, uint64_t value,
                                     struct gt_spill *spill) {
    group->has_apart |= op->is_apart || op->is_in_incident;
    if (op->is_in_incident) {
        return;
    }
    if (op->mode == GT_MODE_SAMPLED && gt_op_has_span(op)) {
        group->samples.spill = spill;
        gt_distribution_add(&group->samples, value);
    } else if (op->mode == GT_MODE_SAMPLED) {
        group->unsampled = gt_saturating_add(group->unsampled, gt_op_runs(op));
    } else if (op->quality == GT_IN_GRAPH && op->mode != GT_MODE_OFF) {
        group->skipped_nodes = gt_saturating_add(group->skipped_nodes, gt_op_runs(op));
    }
}

static inline void gt_group_add_op_time(struct gt_group *group, const struct gt_op *op,
                                        struct gt_spill *spill) {
    gt_coverage_add(&group->coverage, op);
    gt_group_add_mode(group, op, op->end_ns - op->start_ns, spill);
    if (gt_op_has_span(op)) {
        uint64_t ns = op->end_ns - op->start_ns;
        gt_group_add(group, ns, spill);
        if (op->is_at_floor) {
            group->floor_plus_1 = gt_max(group->floor_plus_1, ns + 1);
        }
        return;
    }
    group->count = gt_saturating_add(group->count, gt_op_runs(op));
    if (gt_op_is_inferred(op)) {
        /*
         * Values are stored only to find the median. Once the group has a measured value, the
         * median ignores the inferred ones (see gt_group_spread), so they get no spill.
         */
        group->inferred.spill = group->measured.count ? NULL : spill;
        gt_distribution_add_repeats(&group->inferred, op->inferred_ns, gt_op_runs(op));
    }
}

void gt_group_free(struct gt_group *group);

/* Returns the number of values, measured or inferred. */
uint64_t gt_group_value_count(const struct gt_group *group);
/* Returns the sum of the values, measured or inferred. */
uint64_t gt_group_total(const struct gt_group *group);

/* Returns the mean of the measured and inferred values, or 0 if there are none. */
double gt_group_mean(const struct gt_group *group);

/*
 * Returns the distribution that gives the median. Inferred values are averages, with no real
 * spread, so they are used only if nothing was measured. Beside fully timed operations, each sample
 * also stands for its share of the unsampled ones. The result is only for reading.
 */
struct gt_distribution gt_group_spread(const struct gt_group *group);

/* The certainty of the total, of the mean, and of the figures from gt_group_spread. */
enum gt_certainty gt_group_total_certainty(const struct gt_group *group);
enum gt_certainty gt_group_mean_certainty(const struct gt_group *group);
enum gt_certainty gt_group_spread_certainty(const struct gt_group *group);

/* How far a group's values lie apart, and how certain each figure is. */
struct gt_extremes {
    uint64_t min, max;
    double deviation;
    bool are_widened; /* they cover inferred values as well as measured ones */
    enum gt_certainty of_min, of_max, of_deviation;
};

/*
 * Returns the figures of gt_group_spread's values. If the mean lies outside those values, they do
 * not stand for the rest, so the figures cover the inferred values too.
 */
struct gt_extremes gt_group_extremes(const struct gt_group *group);

double gt_group_percent(const struct gt_group *group, double sum);

/*
 * Orders groups by descending total, then by descending count, then by name. Returns a negative
 * number, 0 or a positive number, as qsort expects.
 */
int gt_group_order(const struct gt_group *a, const struct gt_group *b);

/* Fills one cell with the total. The cell stays empty if the group has no values. */
void gt_group_print_total(const struct gt_group *group, struct gt_table *table);
/* Fills two cells: the minimum and the maximum. */
void gt_group_print_extremes(const struct gt_extremes *extremes, struct gt_table *table);
/*
 * Fills five cells: the mean, median, minimum, maximum and standard deviation. They stay empty if
 * the group has no values.
 */
void gt_group_print_spread(const struct gt_group *group, struct gt_table *table);

/* The columns that gt_group_print_spread fills, with `prefix` before each heading. */
#define GT_SPREAD_COLUMNS(prefix)                                         \
    {prefix "Avg", GT_COLUMN_TIME}, {prefix "Med", GT_COLUMN_TIME},       \
        {prefix "Min", GT_COLUMN_TIME}, {prefix "Max", GT_COLUMN_TIME}, { \
        prefix "StdDev", GT_COLUMN_TIME                                   \
    }

/*
 * Fills the eight cells that start most of nsys's summaries, whose columns are GT_TIMES_COLUMNS.
 * `sum` is the total that counts as 100%.
 */
void gt_group_print_times(const struct gt_group *group, double sum, struct gt_table *table);

#define GT_TIMES_COLUMNS(count_title)                               \
    {"Time (%)", GT_COLUMN_NUMBER}, {"Total Time", GT_COLUMN_TIME}, \
        {count_title, GT_COLUMN_NUMBER}, GT_SPREAD_COLUMNS("")

#endif
