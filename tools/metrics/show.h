/* Reads traces, and prints their measured launches. */
#ifndef GT_TOOLS_METRICS_SHOW_H
#define GT_TOOLS_METRICS_SHOW_H

#include "tools/metrics/page.h"

/* The caller sets `page`, `view` and `filter`, and zeroes the rest, which receives the results. */
struct gt_showing {
    struct gt_page *page; /* NULL to count launches without printing them */
    struct gt_view *view;
    const struct gt_launch_filter *filter;

    uint64_t measured, shown; /* launches that have counters, and those that were printed */
    uint64_t graph_launches;
    struct gt_names
        kernels; /* the first few launched, in the form of name that the filter matches */
};

bool gt_show_measurements(struct gt_showing *showing, const struct gt_names *paths,
                          struct gt_error *error);
void gt_showing_free(struct gt_showing *showing);

#endif
