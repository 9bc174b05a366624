/* The table of statistics that rocprof_api_stats and rocprof_kernel_stats both print. */
#ifndef GT_TOOLS_REPORT_ROCPROF_ROCPROF_H
#define GT_TOOLS_REPORT_ROCPROF_ROCPROF_H

#include "tools/report/tally.h"

/* The `create` and `print` callbacks for a gt_report whose state is a tally of times. */
void *gt_rocprof_create_stats(struct gt_naming naming, struct gt_spill *spill);
void gt_rocprof_print_stats(void *state, struct gt_table *table);

#endif
