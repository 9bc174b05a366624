/* nsys's nvtx_pushpop_trace: one row for each push/pop range, with its parent and nesting level. */
#include "tools/report/nsys/range_listing.h"

static const struct gt_column columns[] = {
    {"Start", GT_COLUMN_TIME},
    {"End", GT_COLUMN_TIME},
    {"Duration", GT_COLUMN_TIME},
    {"DurChild", GT_COLUMN_TIME},
    {"DurNonChild", GT_COLUMN_TIME},
    {"Name", GT_COLUMN_TEXT},
    {"PID", GT_COLUMN_NUMBER},
    {"TID", GT_COLUMN_NUMBER},
    GT_RANGE_NESTING_COLUMNS,
    {"NameTree", GT_COLUMN_TEXT},
    {0},
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    return gt_range_listing_create(spill, false);
}

static void add_range(void *listing, const struct gt_range *range) {
    if (range->style == GT_RANGE_PUSH_POP) {
        gt_range_listing_add_range(listing, range);
    }
}

static void print_row(const struct gt_range_row *row, const char *name, const char *stack,
                      struct gt_table *table) {
    struct gt_builder tree = {0};
    gt_table_integer(table, row->start_ns);
    gt_table_integer(table, row->end_ns);
    gt_table_integer(table, row->duration_ns);
    gt_table_integer(table, row->children_ns);
    /*
     * Children in different domains may overlap, so their total may exceed the parent's duration.
     */
    gt_table_integer(table,
                     row->duration_ns > row->children_ns ? row->duration_ns - row->children_ns : 0);
    gt_table_text(table, name);
    gt_table_integer(table, row->thread->pid);
    gt_table_integer(table, row->thread->tid);
    gt_range_row_print_nesting(row, stack, table);
    gt_builder_repeat(&tree, '-',
                      2 * (row->level < GT_DEEPEST_STACK ? row->level : GT_DEEPEST_STACK));
    gt_builder_put(&tree, name);
    gt_table_text(table, gt_builder_text(&tree));
    gt_builder_free(&tree);
}

static void print(void *listing, struct gt_table *table) {
    gt_range_listing_print(listing, table, columns, print_row);
}

const struct gt_report gt_nvtx_pushpop_trace = {
    .name = "nvtx_pushpop_trace",
    .old_name = "nvtxpptrace",
    .title = "NVTX Push/Pop Range Trace",
    .row = "push/pop range, with its place among the others",
    .create = create,
    .range = add_range,
    .end_trace = gt_range_listing_end_trace,
    .print = print,
    .destroy = gt_range_listing_destroy,
};
