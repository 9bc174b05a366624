/* What rocprofv3's statistics share. */
#ifndef GT_TOOLS_REPORT_ROCPROF_ROCPROF_H
#define GT_TOOLS_REPORT_ROCPROF_ROCPROF_H

#include "tools/report/tally.h"

/* These two fit a gt_report whose whole state is one tally of times. */
void *gt_rocprof_create_stats(struct gt_naming naming, struct gt_spill *spill);
void gt_rocprof_print_stats(void *state, struct gt_table *table);

#endif
