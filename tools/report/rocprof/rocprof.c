#include "tools/report/rocprof/rocprof.h"

static const struct gt_column columns[] = {
    {"Name", GT_COLUMN_TEXT},
    {"Calls", GT_COLUMN_NUMBER},
    {"TotalDurationNs", GT_COLUMN_NUMBER},
    {"AverageNs", GT_COLUMN_NUMBER},
    {"Percentage", GT_COLUMN_NUMBER},
    {"MinNs", GT_COLUMN_NUMBER},
    {"MaxNs", GT_COLUMN_NUMBER},
    {"StdDev", GT_COLUMN_NUMBER},
    {0},
};

/* rocprofv3 turns to scientific notation at this value and below, and so for 0 too. */
static const double small = 0.01;

static void print_time(struct gt_table *table, double ns) {
    gt_table_printf(table, ns > small ? "%.6f" : "%.8e", ns);
}

static void print_percent(struct gt_table *table, double percent) {
    gt_table_printf(table, percent >= 1 ? "%.2f" : percent > small ? "%.4f" : "%.3e", percent);
}

static void print_group(const struct gt_group *group, double sum, struct gt_table *table) {
    const struct gt_distribution *sample = gt_group_spread(group);
    gt_table_text(table, group->name->text);
    gt_table_integer(table, group->count);
    if (!sample->count) {
        gt_table_skip(table, 6);
        return;
    }
    gt_table_integer(table, gt_group_total(group));
    print_time(table, gt_group_mean(group));
    print_percent(table, gt_group_percent(group, sum));
    gt_table_integer(table, sample->min);
    gt_table_integer(table, sample->max);
    print_time(table, gt_distribution_deviation(sample));
}

/* There is no median among the columns, so no value is kept. */
void *gt_rocprof_create_stats(struct gt_naming naming, struct gt_spill *spill) {
    (void)spill;
    return gt_tally_create(naming, NULL);
}

void gt_rocprof_print_stats(void *state, struct gt_table *table) {
    struct gt_tally *tally = state;
    double sum = gt_tally_sort(tally);
    table->quotes_text = true;
    gt_table_begin(table, columns);
    for (size_t i = 0; i < tally->count; i++) {
        print_group(&tally->groups[i], sum, table);
    }
    gt_table_end(table);
}
