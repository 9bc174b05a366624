/* Resolves the sections and metrics that the user requested into the list of metrics that one chip
 * will measure, and builds CUPTI's configuration for that list. */
#ifndef GT_FORMATS_COUNTERS_SELECTION_H
#define GT_FORMATS_COUNTERS_SELECTION_H

#include "formats/counters/catalog.h"
#include "formats/counters/sections.h"

struct gt_selected {
    char *name, *unit;
    enum gt_metric_reason wish;
    bool is_counted; /* true for a hardware counter, false for a launch figure */
};

/* A zeroed gt_selection is empty. Its memory is never freed. */
struct gt_selection {
    struct gt_selected *items; /* sorted by name */
    size_t count, capacity;
    const char **counted; /* the names of the items that are counters, in the same order */
    size_t counted_count;
    uint8_t *config;
    size_t config_bytes, passes;
};

/* What the user requested. */
struct gt_metric_request {
    unsigned sections;
    const char *metrics; /* comma-separated whole names, base names and regex:EXPRESSION */
    /* Called with a message for the user for each item of `metrics` that selects no metric. */
    void (*complain)(const char *text);
};

/* Fills in `selection` with the requested metrics and CUPTI's configuration for them. Returns 0 or
 * CUPTI's error code. If none of the metrics exists, the selection stays empty. The metrics are
 * added to the catalog's CUPTI object, so each catalog can be used for only one selection. */
int gt_selection_make(struct gt_selection *selection, const struct gt_catalog *catalog,
                      const struct gt_metric_request *wishes);

#endif
