/* nsys's cuda_gpu_mem_size_sum: the sizes of copies (by direction), memsets and prefetches. */
#include "tools/report/tally.h"

static const struct gt_column columns[] = {
    {"Total", GT_COLUMN_MEMORY},  {"Count", GT_COLUMN_NUMBER},   {"Avg", GT_COLUMN_MEMORY},
    {"Med", GT_COLUMN_MEMORY},    {"Min", GT_COLUMN_MEMORY},     {"Max", GT_COLUMN_MEMORY},
    {"StdDev", GT_COLUMN_MEMORY}, {"Operation", GT_COLUMN_TEXT}, {0},
};

static void add_op(void *tally, const struct gt_op *op) {
    if (gt_op_moves_memory(op)) {
        gt_tally_op_bytes(tally, op);
    }
}

static void print(void *state, struct gt_table *table) {
    struct gt_tally *tally = state;
    gt_tally_sort(tally);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < tally->count; i++) {
        const struct gt_group *group = &tally->groups[i];
        gt_group_print_total(group, table);
        gt_table_integer(table, group->count);
        gt_group_print_spread(group, table);
        gt_table_text(table, group->name->text);
    }
    gt_table_end(table);
}

const struct gt_report gt_cuda_gpu_mem_size_sum = {
    .name = "cuda_gpu_mem_size_sum",
    .old_name = "gpumemsizesum",
    .title = "CUDA GPU MemOps Summary (by Size)",
    .row = "kind of memory operation, by size",
    .by_default = true,
    .create = gt_tally_create,
    .op = add_op,
    .end_trace = gt_tally_end_trace,
    .print = print,
    .destroy = gt_tally_destroy,
};
