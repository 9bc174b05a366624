/* nsys's cuda_api_sum: the time spent in each API function. */
#include "tools/report/tally.h"

static void print(void *tally, struct gt_table *table) {
    gt_tally_print_times(tally, table, "Num Calls", "Name");
}

const struct gt_report gt_cuda_api_sum = {
    .name = "cuda_api_sum",
    .old_name = "cudaapisum",
    .title = "CUDA API Summary",
    .row = "API function",
    .by_default = true,
    .create = gt_tally_create,
    .call = gt_tally_call_time,
    .end_trace = gt_tally_end_trace,
    .print = print,
    .destroy = gt_tally_destroy,
};
