/*
 * nsys's nvtx_gpu_proj_trace: one row for each range that launched GPU work, with its projection:
 * the time from the start of its first GPU operation to the end of its last.
 */
#include "tools/report/cells.h"
#include "tools/report/nsys/range_listing.h"

static const struct gt_column columns[] = {
    {"Name", GT_COLUMN_TEXT},
    {"Projected Start", GT_COLUMN_TIME},
    {"Projected Duration", GT_COLUMN_TIME},
    {"Orig Start", GT_COLUMN_TIME},
    {"Orig Duration", GT_COLUMN_TIME},
    {"Style", GT_COLUMN_TEXT},
    {"PID", GT_COLUMN_NUMBER},
    {"TID", GT_COLUMN_NUMBER},
    {"NumGPUOps", GT_COLUMN_NUMBER},
    GT_RANGE_NESTING_COLUMNS,
    {0},
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    return gt_range_listing_create(spill, true);
}

static void print_row(const struct gt_range_row *row, const char *name, const char *stack,
                      struct gt_table *table) {
    gt_table_text(table, name);
    gt_table_qualify(table, row->starts_inferred ? GT_ESTIMATE : GT_CERTAIN);
    gt_table_integer(table, row->moment.start_ns);
    gt_table_qualify(table, row->certainty);
    gt_table_integer(table, row->duration_ns);
    gt_table_integer(table, row->start_ns);
    gt_table_integer(table, row->end_ns - row->start_ns);
    gt_cell_style(table, row->style);
    gt_table_integer(table, row->thread->pid);
    gt_table_integer(table, row->thread->tid);
    gt_table_qualify(table, row->certainty == GT_AT_LEAST ? GT_AT_LEAST : GT_CERTAIN);
    gt_table_integer(table, row->calls);
    gt_range_row_print_nesting(row, stack, table);
}

static void print(void *listing, struct gt_table *table) {
    gt_range_listing_print(listing, table, columns, print_row);
}

const struct gt_report gt_nvtx_gpu_proj_trace = {
    .name = "nvtx_gpu_proj_trace",
    .old_name = "nvtxgpuproj",
    .title = "NVTX GPU Projection Trace",
    .row = "range, timed by the GPU work that was launched inside it",
    .infers_spans = true,
    .create = create,
    .op = gt_range_listing_add_op,
    .range = gt_range_listing_add_range,
    .end_trace = gt_range_listing_end_trace,
    .print = print,
    .destroy = gt_range_listing_destroy,
};
