/*
 * nsys's cuda_gpu_sum: the GPU time of kernels and memory operations, with one row for each name.
 */
#include "tools/report/tally.h"

static void add_op(void *tally, const struct gt_op *op) {
    if (op->kind != GT_OP_GRAPH) {
        gt_tally_op_time(tally, op);
    }
}

const struct gt_report gt_cuda_gpu_sum = {
    .name = "cuda_gpu_sum",
    .old_name = "gpusum",
    .title = "CUDA GPU Summary (Kernels/MemOps)",
    .row = "kernel name and kind of memory operation",
    .names_kernels = true,
    .names_by_range = true,
    .create = gt_tally_create,
    .op = add_op,
    .end_trace = gt_tally_end_trace,
    .print = gt_tally_print_categories,
    .destroy = gt_tally_destroy,
};
