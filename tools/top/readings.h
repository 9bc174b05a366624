/* Turns the monitor's sums into the figures that top shows, for one entry or for several. */
#ifndef GT_TOOLS_TOP_READINGS_H
#define GT_TOOLS_TOP_READINGS_H

#include "tools/base/certainty.h"
#include "tools/base/duration.h"
#include "tools/live/monitor.h"

enum gt_metric {
    GT_METRIC_BUSY,          /* a share, from 0 to 1 */
    GT_METRIC_COMMUNICATION, /* likewise */
    GT_METRIC_STEP,          /* the mean, in nanoseconds */
    GT_METRIC_KERNELS,       /* per second */
    GT_METRIC_HTOD,          /* bytes per second */
    GT_METRIC_DTOH,
    GT_METRIC_DTOD, /* also between GPUs */
    GT_METRIC_MEMORY,
    GT_METRIC_COUNT,
};

extern const char *const gt_metric_names[GT_METRIC_COUNT];

/* The figures of some seconds. Shares and steps are means of the entries, and the rest are sums. */
struct gt_reading {
    double values[GT_METRIC_COUNT]; /* NAN if unknown */
    enum gt_certainty of_times, of_step;
    bool has_estimates; /* however few */
    uint64_t use_ns[GT_USE_COUNT];
    uint64_t covered_ns; /* the recorded time, summed over the entries */
    uint64_t errors;
    struct gt_amount steps; /* those that ended */
    uint64_t longest_step_ns;
};

/* One process on one GPU: a row of the list. A process's entries are adjacent. */
struct gt_top_entry {
    const struct gt_live_process *process;
    const struct gt_live_gpu *gpu; /* NULL if the process has used none */
    bool is_first;                 /* of its process */
    unsigned lag_s; /* by how much its figures end before the others', as it has ended or stopped */
    struct gt_reading reading;  /* of the window */
    const struct gt_flag *flag; /* the gravest that concerns it, or NULL */
};

struct gt_top_entries {
    struct gt_top_entry *items;
    size_t count;
};

/* Some whole seconds, which end `ago_s` before the newest figures. */
struct gt_seconds {
    unsigned ago_s, length_s;
};

/* Lists the monitor's entries, and sets the wall-clock time of the newest figures. The caller frees
 * the items. */
struct gt_top_entries gt_top_entries_list(const struct gt_monitor *monitor,
                                          struct gt_seconds window, uint64_t *newest_unix_ns);

/* Returns the same seconds as the entry's own process counts them. */
struct gt_seconds gt_top_entry_seconds(const struct gt_top_entry *entry, struct gt_seconds seconds);

/* Returns how much of those seconds was recorded, which is what rates and shares are of. */
uint64_t gt_top_entry_recorded_ns(const struct gt_top_entry *entry, struct gt_seconds own);

/* A figure is an estimate once a notable part of its time is, as in coverage.h. */
enum gt_certainty gt_certainty_of_time(uint64_t ns, uint64_t estimated_ns);

struct gt_reading gt_read_window(struct gt_top_entries entries, struct gt_seconds window);

/* Returns `count` readings of `last.length_s` seconds each, the oldest first and `last` last. The
 * caller frees them. The step of each is the mean over its time, in which a step weighs as much as
 * it lasts, so that a stall shows in every reading that it spans. */
struct gt_reading *gt_read_history(struct gt_top_entries entries, struct gt_seconds last,
                                   size_t count);

/* These format a figure in at most 8 characters, sign included; "-" if it is unknown. */
struct gt_short_text gt_metric_text(enum gt_metric metric, double value, enum gt_certainty sign);
struct gt_short_text gt_reading_text(const struct gt_reading *reading, enum gt_metric metric);
struct gt_short_text gt_time_text(double ns, enum gt_certainty sign);

#endif
