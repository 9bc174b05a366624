/* nsys's cuda_gpu_mem_time_sum: the GPU time of copies (by direction), memsets and prefetches. */
#include "tools/report/tally.h"

static void add_op(void *tally, const struct gt_op *op) {
    if (gt_op_moves_memory(op)) {
        gt_tally_op_time(tally, op);
    }
}

static void print(void *tally, struct gt_table *table) {
    gt_tally_print_times(tally, table, "Count", "Operation");
}

const struct gt_report gt_cuda_gpu_mem_time_sum = {
    .name = "cuda_gpu_mem_time_sum",
    .old_name = "gpumemtimesum",
    .title = "CUDA GPU MemOps Summary (by Time)",
    .row = "kind of memory operation, by time",
    .by_default = true,
    .create = gt_tally_create,
    .op = add_op,
    .end_trace = gt_tally_end_trace,
    .print = print,
    .destroy = gt_tally_destroy,
};
