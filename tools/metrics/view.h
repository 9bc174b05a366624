/* Which of a measurement's values to show, and under what heading. */
#ifndef GT_TOOLS_METRICS_VIEW_H
#define GT_TOOLS_METRICS_VIEW_H

#include "formats/counters/pattern.h"
#include "tools/model/measurement.h"

/* All zeros shows what the run was asked for. */
struct gt_view {
    unsigned sections;
    struct gt_wanted_metric {
        const char *word; /* not owned */
        bool is_regex, was_found;
        regex_t regex;
    } * metrics;
    size_t metric_count, metric_capacity;
};

/* A whole name, a base or regex:EXPRESSION. */
bool gt_view_add_metric(struct gt_view *view, const char *word, struct gt_error *error);
void gt_view_free(struct gt_view *view);

struct gt_shown {
    const char *section, *label;
    const struct gt_value *value;
};

/* All zeros is an empty list. */
struct gt_shown_list {
    struct gt_shown *items;
    size_t count, capacity;
};

/* Replaces the list's items: section by section, or for the raw page by name and once each. */
void gt_view_list(struct gt_view *view, const struct gt_measurement *measurement, bool is_raw,
                  struct gt_shown_list *list);

#endif
