/* Turns the figures of a monitor into the samples of one file. */
#ifndef GT_TOOLS_EXPORT_PROMETHEUS_COLLECTOR_H
#define GT_TOOLS_EXPORT_PROMETHEUS_COLLECTOR_H

#include "tools/export/prometheus/counters.h"
#include "tools/export/prometheus/exposition.h"
#include "tools/live/monitor.h"

enum {
    GT_USUAL_TOP = 20,
    GT_LONGEST_TOP = 500,
};

/* Set the first three fields, perhaps read `state` from a file, and call gt_collector_start. */
struct gt_collector {
    const char *job_name;   /* NULL to name each job after its traces */
    const char *step_range; /* may be NULL */
    size_t top;             /* the length of the lists of kernels and lines; 0 for the usual */

    struct gt_counter_state state;
    struct gt_monitor *monitor; /* the caller refreshes it */
};

/* `list` and `list_user` are as in gt_monitor_options. The collector must not move afterwards. */
void gt_collector_start(struct gt_collector *collector,
                        void (*list)(void *list_user, struct gt_names *paths), void *list_user);

size_t gt_collector_count_running(const struct gt_collector *collector);

/* Fails if there is a `step_range`, and no process has steps. */
bool gt_collector_check_range(const struct gt_collector *collector, struct gt_error *error);

/* Adds the samples of the running processes, which count as stale after `valid_ns`. `state` is left
 * with the counters of those that may still be running. */
void gt_collector_add_running(struct gt_collector *collector, uint64_t valid_ns,
                              struct gt_exposition *out);

/* Adds the samples of all processes, with no time of expiry. */
void gt_collector_add_all(struct gt_collector *collector, struct gt_exposition *out);

void gt_collector_free(struct gt_collector *collector);

#endif
