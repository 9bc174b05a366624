/* Reads traces, and prints the launches whose hardware counters were measured. */
#ifndef GT_TOOLS_METRICS_SHOW_H
#define GT_TOOLS_METRICS_SHOW_H

#include "tools/metrics/page.h"

/* The caller sets `page`, `view` and `filter`, and zeroes the rest, which receives the results. */
struct gt_showing {
    struct gt_page *page; /* NULL to count launches without printing them */
    struct gt_view *view;
    const struct gt_launch_filter *filter;

    /* How many launches have counters, and how many of those were printed. */
    uint64_t measured, shown;
    uint64_t graph_launches;
    struct gt_names
        /* The names of the first few kernels launched, in the form that the filter matches. */
        kernels;
};

bool gt_show_measurements(struct gt_showing *showing, const struct gt_names *paths,
                          struct gt_error *error);
void gt_showing_free(struct gt_showing *showing);

#endif
