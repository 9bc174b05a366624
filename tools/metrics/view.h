/* Chooses which values of a measured launch to show, and under which section heading. */
#ifndef GT_TOOLS_METRICS_VIEW_H
#define GT_TOOLS_METRICS_VIEW_H

#include "formats/counters/pattern.h"
#include "tools/metrics/roofline_rows.h"

/* A zeroed gt_view shows the sections and metrics that were requested when the run was recorded. */
struct gt_view {
    unsigned sections;
    struct gt_wanted_metric {
        const char *word; /* not owned */
        bool is_regex, was_found;
        regex_t regex;
    } * metrics;
    size_t metric_count, metric_capacity;
};

/* Adds the metrics that `word` names to the view. `word` is a metric with or without its suffix, or
 * regex:EXPRESSION, and must outlive the view. */
bool gt_view_add_metric(struct gt_view *view, const char *word, struct gt_error *error);
void gt_view_free(struct gt_view *view);

struct gt_shown {
    const char *section, *label;
    const struct gt_value *value; /* NULL for a row of the details page that has `text` */
    const char *text;
    const char *verdict; /* a sentence to print under the table that this row ends, or NULL */
};

/* A zeroed gt_shown_list is empty. */
struct gt_shown_list {
    struct gt_shown *items;
    size_t count, capacity;
    struct gt_roofline_rows *roofline; /* holds the values that are computed */
};

void gt_shown_list_free(struct gt_shown_list *list);

/* Replaces the list's items with the values to show, grouped by section. With `is_raw`, each value
 * instead appears once, and the list is sorted by name. */
void gt_view_list(struct gt_view *view, const struct gt_measurement *measurement, bool is_raw,
                  struct gt_shown_list *list);

#endif
