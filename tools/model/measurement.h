/* The hardware counters of a launch that was replayed to read them. */
#ifndef GT_TOOLS_MODEL_MEASUREMENT_H
#define GT_TOOLS_MODEL_MEASUREMENT_H

#include "formats/counters/figures.h"
#include "tools/model/trace.h"

struct gt_metric {
    char *name, *unit; /* CUPTI's */
    enum gt_metric_wish wish;
    enum gt_figure figure; /* GT_FIGURE_COUNT for a counter */
};

struct gt_value {
    const struct gt_metric *metric;
    double number; /* NAN if it is not known */
};

/* It lives only for the visit. */
struct gt_measurement {
    const struct gt_op *launch;
    unsigned sections;
    const struct gt_value *values; /* by name; none if reading them failed */
    size_t count;
};

/* Sorts values by their metric's name, the order that the look-ups below need. */
void gt_values_sort(struct gt_value *values, size_t count);

/* NULL, and NAN, if it has no such metric. */
const struct gt_value *gt_measurement_find(const struct gt_measurement *measurement,
                                           const char *name);
double gt_measurement_number(const struct gt_measurement *measurement, const char *name);

#endif
