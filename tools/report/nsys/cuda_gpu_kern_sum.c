/* nsys's cuda_gpu_kern_sum: GPU time for each kernel name. */
#include "tools/report/tally.h"

static void add_op(void *tally, const struct gt_op *op) {
    if (op->kind == GT_OP_KERNEL) {
        gt_tally_op_time(tally, op);
    }
}

static void print(void *tally, struct gt_table *table) {
    gt_tally_print_times(tally, table, "Instances", "Name");
}

const struct gt_report gt_cuda_gpu_kern_sum = {
    .name = "cuda_gpu_kern_sum",
    .old_name = "gpukernsum",
    .title = "CUDA GPU Kernel Summary",
    .row = "kernel name",
    .names_kernels = true,
    .names_by_range = true,
    .by_default = true,
    .create = gt_tally_create,
    .op = add_op,
    .end_trace = gt_tally_end_trace,
    .print = print,
    .destroy = gt_tally_destroy,
};
