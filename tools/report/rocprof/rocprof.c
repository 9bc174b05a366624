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

/* rocprofv3 uses scientific notation for this value and all below it, including 0. */
static const double scientific_limit = 0.01;

static void print_time(struct gt_table *table, double ns) {
    gt_table_printf(table, ns > scientific_limit ? "%.6f" : "%.8e", ns);
}

static void print_percent(struct gt_table *table, double percent) {
    gt_table_printf(table,
                    percent >= 1                 ? "%.2f"
                    : percent > scientific_limit ? "%.4f"
                                                 : "%.3e",
                    percent);
}

static void print_group(const struct gt_group *group, double sum, struct gt_table *table) {
    gt_table_text(table, group->name->text);
    gt_table_integer(table, group->count);
    if (!gt_group_value_count(group)) {
        gt_table_skip(table, 6);
        return;
    }
    struct gt_extremes extremes = gt_group_extremes(group);
    gt_group_print_total(group, table);
    gt_table_qualify(table, gt_group_mean_certainty(group));
    print_time(table, gt_group_mean(group));
    print_percent(table, gt_group_percent(group, sum));
    gt_group_print_extremes(&extremes, table);
    gt_table_qualify(table, extremes.of_deviation);
    print_time(table, extremes.deviation);
}

/* The table has no median, so the tally gets no spill and keeps no values. */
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
