/*
 * rocprof_api_stats: the time spent in each API function, in the columns of rocprofv3's statistics.
 */
#include "tools/report/rocprof/rocprof.h"

const struct gt_report gt_rocprof_api_stats = {
    .name = "rocprof_api_stats",
    .title = "rocprofv3 API Statistics",
    .row = "API function",
    .csv_by_default = true,
    .create = gt_rocprof_create_stats,
    .call = gt_tally_call_time,
    .end_trace = gt_tally_end_trace,
    .print = gt_rocprof_print_stats,
    .destroy = gt_tally_destroy,
};
