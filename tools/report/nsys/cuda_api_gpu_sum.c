/*
 * nsys's cuda_api_gpu_sum: the times of API functions, kernels and memory operations in one table,
 * with one row for each name.
 */
#include "tools/report/tally.h"

static void add_op(void *tally, const struct gt_op *op) {
    if (op->kind != GT_OP_GRAPH) {
        gt_tally_op_time(tally, op);
    }
}

const struct gt_report gt_cuda_api_gpu_sum = {
    .name = "cuda_api_gpu_sum",
    .old_name = "apigpusum",
    .title = "CUDA Summary (API/Kernels/MemOps)",
    .row = "API function, kernel name and kind of memory operation",
    .names_kernels = true,
    .names_by_range = true,
    .create = gt_tally_create,
    .call = gt_tally_call_time,
    .op = add_op,
    .end_trace = gt_tally_end_trace,
    .print = gt_tally_print_categories,
    .destroy = gt_tally_destroy,
};
