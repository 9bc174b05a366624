/* rocprof_kernel_stats: GPU time for each kernel name, in the columns of rocprofv3's statistics. */
#include "tools/report/rocprof/rocprof.h"

static void add_op(void *tally, const struct gt_op *op) {
    if (op->kind == GT_OP_KERNEL) {
        gt_tally_op_time(tally, op);
    }
}

const struct gt_report gt_rocprof_kernel_stats = {
    .name = "rocprof_kernel_stats",
    .title = "rocprofv3 Kernel Statistics",
    .row = "kernel name",
    .names_kernels = true,
    .csv_by_default = true,
    .create = gt_rocprof_create_stats,
    .op = add_op,
    .end_trace = gt_tally_end_trace,
    .print = gt_rocprof_print_stats,
    .destroy = gt_tally_destroy,
};
