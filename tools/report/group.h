/* The values behind one row of a summary. */
#ifndef GT_TOOLS_REPORT_GROUP_H
#define GT_TOOLS_REPORT_GROUP_H

#include "tools/base/distribution.h"
#include "tools/report/report.h"

/* All zeros is an empty one. */
struct gt_group {
    const struct gt_name *name;
    const char *category; /* nsys's, in a tally */
    uint64_t count;       /* includes operations without a time, which the samples lack */
    struct gt_distribution measured, inferred;
};

/* A NULL spill means no median. */
static inline void gt_group_add(struct gt_group *group, uint64_t value, struct gt_spill *spill) {
    group->count = gt_capped_sum(group->count, 1);
    group->measured.spill = spill;
    gt_distribution_add(&group->measured, value);
}

static inline void gt_group_add_op_time(struct gt_group *group, const struct gt_op *op,
                                        struct gt_spill *spill) {
    if (gt_op_has_span(op)) {
        gt_group_add(group, op->end_ns - op->start_ns, spill);
        return;
    }
    group->count = gt_capped_sum(group->count, gt_op_runs(op));
    if (op->quality == GT_INFERRED) {
        /* With anything measured, only their count and total will be asked for. */
        group->inferred.spill = group->measured.count ? NULL : spill;
        gt_distribution_add(&group->inferred, op->inferred_ns);
    }
}

void gt_group_free(struct gt_group *group);

/* How many of the group's operations have a value, measured or inferred, and their total. */
uint64_t gt_group_valued(const struct gt_group *group);
uint64_t gt_group_total(const struct gt_group *group);

/* 0 if none has a value. */
double gt_group_mean(const struct gt_group *group);

/* Where the extremes, the median and the deviation come from. Inferred values have no spread of
 * their own, so they serve only if nothing was measured. */
const struct gt_distribution *gt_group_spread(const struct gt_group *group);

double gt_group_percent(const struct gt_group *group, double sum);

/* For qsort: the larger total first, then the larger count, then by name. */
int gt_group_order(const struct gt_group *a, const struct gt_group *b);

/* Cells that stay empty if it has no values: one; then five, which are the mean, the median, the
 * minimum, the maximum and the deviation. */
void gt_group_print_total(const struct gt_group *group, struct gt_table *table);
void gt_group_print_spread(const struct gt_group *group, struct gt_table *table);

/* Those five, with a word before each heading. */
#define GT_SPREAD_COLUMNS(word)                                                               \
    {word "Avg", GT_COLUMN_TIME}, {word "Med", GT_COLUMN_TIME}, {word "Min", GT_COLUMN_TIME}, \
        {word "Max", GT_COLUMN_TIME}, {                                                       \
        word "StdDev", GT_COLUMN_TIME                                                         \
    }

/* The eight cells that begin most of nsys's summaries. */
void gt_group_print_times(const struct gt_group *group, double sum, struct gt_table *table);

#define GT_TIMES_COLUMNS(count_title)                               \
    {"Time (%)", GT_COLUMN_NUMBER}, {"Total Time", GT_COLUMN_TIME}, \
        {count_title, GT_COLUMN_NUMBER}, GT_SPREAD_COLUMNS("")

#endif
