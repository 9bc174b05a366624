/* The counters of each process, and the state file that carries them from one command to the next.
 *
 * A trace cannot give a counter's value, because --max-size drops its oldest part. So a counter is
 * only ever added to, and the state file says up to which time each trace has been counted. */
#ifndef GT_TOOLS_EXPORT_PROMETHEUS_COUNTERS_H
#define GT_TOOLS_EXPORT_PROMETHEUS_COUNTERS_H

#include <stdio.h>

#include "tools/base/names.h"
#include "tools/export/prometheus/step_history.h"

struct gt_counter {
    const char *key; /* the metric's name, followed by its own labels */
    uint64_t value;
    bool is_listed; /* it is in a top list now */
    /* Not saved: */
    uint64_t followed; /* the total that gt_counter_follow last got */
    double score;      /* for top_list.c */
};

/* The counters of one process. */
struct gt_counters {
    uint64_t id;
    uint64_t until_ns;    /* they hold the trace up to this time */
    uint64_t seen_unix_s; /* when the process was last seen */
    struct gt_step_history steps;
    struct gt_names keys;
    struct gt_counter **items; /* indexed like `keys` */
    size_t capacity;
    /* Not saved: */
    bool is_followed;     /* the monitor has the process */
    struct gt_idmap rows; /* what top_list.c knows of each row, by its serial */
};

/* Returns the counter, after adding it if necessary. It lives as long as `counters`. */
struct gt_counter *gt_counters_get(struct gt_counters *counters, const char *name,
                                   const char *labels) __attribute__((returns_nonnull));

/* Adds whatever `total` has grown by since the last call, and returns the counter's value. */
uint64_t gt_counter_follow(struct gt_counter *counter, uint64_t total);

/* The counters of all processes. A zeroed one is empty. */
struct gt_counter_state {
    struct gt_counters **processes;
    size_t count, capacity;
};

/* Returns the counters of a process, after adding them if necessary. */
struct gt_counters *gt_counter_state_get(struct gt_counter_state *state, uint64_t id)
    __attribute__((returns_nonnull));
void gt_counter_state_remove(struct gt_counter_state *state, struct gt_counters *counters);

void gt_counter_state_write(const struct gt_counter_state *state, FILE *file);

/* Fills an empty state. If the file is damaged, it returns false and leaves the state empty. */
bool gt_counter_state_read(struct gt_counter_state *state, FILE *file);

void gt_counter_state_free(struct gt_counter_state *state);

#endif
