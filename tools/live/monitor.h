/* Follows the traces of a running job, and keeps its present figures. `gtrace top` and the
 * Prometheus export show them.
 *
 * Call gt_monitor_refresh about once a second, and then read the processes (live_process.h). They
 * change, and pointers to them expire, only in the next refresh. A refresh costs what is new in the
 * traces, and memory does not grow with the length of the job. */
#ifndef GT_TOOLS_LIVE_MONITOR_H
#define GT_TOOLS_LIVE_MONITOR_H

#include "tools/live/monitor_options.h"

struct gt_monitor *gt_monitor_new(const struct gt_monitor_options *options);
void gt_monitor_free(struct gt_monitor *monitor);

/* Looks for new traces, and reads what is new in all of them. It prints nothing. */
void gt_monitor_refresh(struct gt_monitor *monitor);

/* Reads running processes' traces as if they ended now, so that the totals lack nothing. It is for
 * a caller that looks only once. No refresh may follow. */
void gt_monitor_finish(struct gt_monitor *monitor);

/* The processes, by job, rank and start. */
size_t gt_monitor_count(const struct gt_monitor *monitor);
struct gt_live_process *gt_monitor_process(const struct gt_monitor *monitor, size_t index);

/* Returns "PATH: cause" for a listed file that the last refresh could not read, or NULL. */
const char *gt_monitor_problem(const struct gt_monitor *monitor);

#endif
