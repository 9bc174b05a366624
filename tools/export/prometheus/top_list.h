/* Chooses the kernels or lines of a GPU that get series of their own.
 *
 * What a name does counts in its own series while it is on the list, and otherwise in the series
 * "(other)". So no series ever decreases, and their increases add up to the GPU's. */
#ifndef GT_TOOLS_EXPORT_PROMETHEUS_TOP_LIST_H
#define GT_TOOLS_EXPORT_PROMETHEUS_TOP_LIST_H

#include "tools/export/prometheus/counters.h"
#include "tools/export/prometheus/exposition.h"
#include "tools/live/monitor.h"

struct gt_top_list {
    enum gt_family time_family, count_family;
    const char *gpu_label; /* from gt_label_add */
    const char *label;     /* the name of the label that holds a row's name */
    size_t length;
    uint64_t passed_ns; /* the time in the trace since the last update */
};

/* Updates the list and its counters from the table, and adds their samples. */
void gt_top_list_update(const struct gt_top_list *list, const struct gt_live_table *table,
                        struct gt_counters *counters, struct gt_exposition *out);

/* Frees what is known of the rows that have been in no table since the last call. */
void gt_top_lists_sweep(struct gt_counters *counters);

#endif
