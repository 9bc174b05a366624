/*
 * nsys's nvtx_sum: the host time of ranges, with one row for each name and style. Also
 * nvtx_pushpop_sum and nvtx_startend_sum, which show one style each.
 */
#include "tools/report/cells.h"
#include "tools/report/summary.h"

struct row {
    struct key {
        const struct gt_name *name;
        uint64_t style;
    } key;
    struct gt_group time;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    return gt_summary_create(naming, spill, (struct gt_struct_map)GT_STRUCT_MAP(struct row), 1);
}

static void add_range(void *state, const struct gt_range *range) {
    struct gt_summary *summary = state;
    if (range->style != GT_RANGE_MARKER) {
        const struct key key = {gt_namer_range(&summary->namer, range), range->style};
        struct row *row = gt_struct_map_find_or_add(&summary->rows, &key);
        row->time.name = key.name;
        gt_group_add(&row->time, range->end_ns - range->start_ns, summary->spill);
    }
}

static void add_push_pop(void *summary, const struct gt_range *range) {
    if (range->style == GT_RANGE_PUSH_POP) {
        add_range(summary, range);
    }
}

static void add_start_end(void *summary, const struct gt_range *range) {
    if (range->style == GT_RANGE_START_END) {
        add_range(summary, range);
    }
}

static void print_rows(struct gt_summary *summary, struct gt_table *table,
                       const struct gt_column *columns, bool with_style) {
    double sum = gt_summary_sort(summary);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct row *row = summary->rows.items[i];
        gt_group_print_times(&row->time, sum, table);
        if (with_style) {
            gt_cell_style(table, row->key.style);
        }
        gt_table_text(table, row->key.name->text);
    }
    gt_table_end(table);
}

static void print_both(void *summary, struct gt_table *table) {
    static const struct gt_column columns[] = {
        GT_TIMES_COLUMNS("Instances"), {"Style", GT_COLUMN_TEXT}, {"Range", GT_COLUMN_TEXT}, {0}};
    print_rows(summary, table, columns, true);
}

static void print_one(void *summary, struct gt_table *table) {
    static const struct gt_column columns[] = {
        GT_TIMES_COLUMNS("Instances"), {"Range", GT_COLUMN_TEXT}, {0}};
    print_rows(summary, table, columns, false);
}

const struct gt_report gt_nvtx_sum = {
    .name = "nvtx_sum",
    .old_name = "nvtxsum",
    .title = "NVTX Range Summary",
    .row = "range name and style",
    .by_default = true,
    .create = create,
    .range = add_range,
    .end_trace = gt_summary_end_trace,
    .print = print_both,
    .destroy = gt_summary_destroy,
};

const struct gt_report gt_nvtx_pushpop_sum = {
    .name = "nvtx_pushpop_sum",
    .old_name = "nvtxppsum",
    .title = "NVTX Push/Pop Range Summary",
    .row = "name of a push/pop range",
    .create = create,
    .range = add_push_pop,
    .end_trace = gt_summary_end_trace,
    .print = print_one,
    .destroy = gt_summary_destroy,
};

const struct gt_report gt_nvtx_startend_sum = {
    .name = "nvtx_startend_sum",
    .old_name = "nvtxsesum",
    .title = "NVTX Start/End Range Summary",
    .row = "name of a start/end range",
    .create = create,
    .range = add_start_end,
    .end_trace = gt_summary_end_trace,
    .print = print_one,
    .destroy = gt_summary_destroy,
};
