/* A measurement: the hardware counters of a kernel launch that was replayed to read them. */
#ifndef GT_TOOLS_MODEL_MEASUREMENT_H
#define GT_TOOLS_MODEL_MEASUREMENT_H

#include "formats/counters/figures.h"
#include "tools/model/trace.h"

struct gt_metric {
    char *name, *unit; /* as CUPTI spells them */
    enum gt_metric_reason wish;
    /* The launch figure that this metric is, or GT_FIGURE_COUNT for a hardware counter. */
    enum gt_figure figure;
};

struct gt_value {
    const struct gt_metric *metric;
    double number; /* NAN if it is not known */
};

/* A measurement is valid only during the visitor's call. */
struct gt_measurement {
    const struct gt_op *launch;
    unsigned sections;             /* bit 1 << gt_section_id for each section that was asked for */
    const struct gt_value *values; /* sorted by name; empty if reading the counters failed */
    size_t count;
};

/* Sorts values by their metric's name, as gt_measurement_find requires. */
void gt_values_sort(struct gt_value *values, size_t count);

/* Returns the value of the metric with this name, or NULL if the measurement lacks it. */
const struct gt_value *gt_measurement_find(const struct gt_measurement *measurement,
                                           const char *name);

/* Returns the number measured for the metric with this name, or NAN if the measurement lacks it. */
double gt_measurement_number(const struct gt_measurement *measurement, const char *name);

#endif
