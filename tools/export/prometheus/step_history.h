/* What the metrics need to know of a process's steps: a histogram, the latest steps, and the time
 * lost in unusually slow ones.
 *
 * A server's step includes its wait for a request, which is no fault. So a step is also measured by
 * its active time: all but that in which the GPU was idle and the host was outside any GPU call. */
#ifndef GT_TOOLS_EXPORT_PROMETHEUS_STEP_HISTORY_H
#define GT_TOOLS_EXPORT_PROMETHEUS_STEP_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GT_LATEST_STEPS = 64,
    GT_STEP_BUCKETS = 18,
};

/* The upper bound of each bucket, and its spelling in seconds. The last is "+Inf". */
extern const struct gt_step_bucket {
    uint64_t ns;
    const char *text;
} gt_step_buckets[GT_STEP_BUCKETS];

/* A zeroed history is empty. */
struct gt_step_history {
    /* These are saved in the state file. */
    uint64_t count, last_end_ns;
    uint64_t usual_ns;    /* the 90th percentile of active times, over about the last minute */
    uint64_t unbroken_ns; /* how long the loop has run without a break */
    uint64_t latest_ns[GT_LATEST_STEPS], latest_active_ns[GT_LATEST_STEPS]; /* rings */

    /* These are totals of the steps that this command has read. The buckets are cumulative. */
    uint64_t buckets[GT_STEP_BUCKETS], total_ns, excess_ns;
};

/* Without timing, a step has no active time. */
#define GT_ACTIVE_UNKNOWN UINT64_MAX

void gt_step_history_add(struct gt_step_history *history, uint64_t ns, uint64_t active_ns,
                         uint64_t end_ns);

struct gt_step_pace {
    uint64_t median_ns, p90_ns, active_median_ns;
};

/* Describes the latest steps. Returns false if there are too few, or the loop has stopped by
 * `now_ns`. */
bool gt_step_history_pace(const struct gt_step_history *history, uint64_t now_ns,
                          struct gt_step_pace *pace);

#endif
