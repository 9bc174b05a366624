/* From the sections and metrics that were asked for, to what one chip is to measure. */
#ifndef GT_FORMATS_COUNTERS_SELECTION_H
#define GT_FORMATS_COUNTERS_SELECTION_H

#include "formats/counters/catalog.h"
#include "formats/counters/sections.h"

struct gt_selected {
    char *name, *unit;
    enum gt_metric_wish wish;
    bool is_counted; /* and not one of the figures */
};

/* All zeros is an empty one. What it holds is never freed. */
struct gt_selection {
    struct gt_selected *items; /* by name */
    size_t count, capacity;
    const char **counted; /* the names of those that are, in the same order */
    size_t counted_count;
    uint8_t *config;
    size_t config_bytes, passes;
};

struct gt_wishes {
    unsigned sections;
    const char *metrics; /* with commas between them: whole names, bases, and regex:EXPRESSION */
    /* Hears, with the remedy, of each of those that gives no metric. */
    void (*complain)(const char *text);
};

/* Returns 0 or CUPTI's error. If nothing that was asked for exists, it stays empty. A catalog
 * serves one selection only. */
int gt_selection_make(struct gt_selection *selection, const struct gt_catalog *catalog,
                      const struct gt_wishes *wishes);

#endif
