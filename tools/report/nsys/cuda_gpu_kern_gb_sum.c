/* nsys's cuda_gpu_kern_gb_sum: GPU time for each combination of kernel name, grid and block. */
#include <string.h>

#include "tools/report/cells.h"
#include "tools/report/summary.h"

static const struct gt_column columns[] = {
    GT_TIMES_COLUMNS("Instances"),
    {"GridXYZ", GT_COLUMN_TEXT},
    {"BlockXYZ", GT_COLUMN_TEXT},
    {"Name", GT_COLUMN_TEXT},
    {0},
};

struct row {
    struct key {
        const struct gt_name *name;
        uint64_t vendor;
        uint32_t grid[3], block[3];
    } key;
    struct gt_group time;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    return gt_summary_create(naming, spill, (struct gt_struct_map)GT_STRUCT_MAP(struct row), 1);
}

static void add_op(void *state, const struct gt_op *op) {
    struct gt_summary *summary = state;
    if (op->kind == GT_OP_KERNEL && gt_op_runs(op)) {
        struct key key = {gt_namer_op(&summary->namer, op), .vendor = gt_op_vendor(op)};
        memcpy(key.grid, op->grid, sizeof key.grid);
        memcpy(key.block, op->block, sizeof key.block);
        struct row *row = gt_struct_map_find_or_add(&summary->rows, &key);
        row->time.name = key.name;
        gt_group_add_op_time(&row->time, op, summary->spill);
    }
}

static void print(void *state, struct gt_table *table) {
    struct gt_summary *summary = state;
    double sum = gt_summary_sort(summary);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct row *row = summary->rows.items[i];
        gt_group_print_times(&row->time, sum, table);
        gt_cell_shape(table, row->key.grid);
        gt_cell_shape(table, row->key.block);
        gt_table_text(table, row->key.name->text);
    }
    gt_table_end(table);
}

const struct gt_report gt_cuda_gpu_kern_gb_sum = {
    .name = "cuda_gpu_kern_gb_sum",
    .old_name = "gpukerngbsum",
    .title = "CUDA GPU Kernel/Grid/Block Summary",
    .row = "kernel name, grid and block",
    .names_kernels = true,
    .names_by_range = true,
    .create = create,
    .op = add_op,
    .end_trace = gt_summary_end_trace,
    .print = print,
    .destroy = gt_summary_destroy,
};
