/* Works out the rows of the roofline section from a launch's counters. */
#ifndef GT_TOOLS_METRICS_ROOFLINE_ROWS_H
#define GT_TOOLS_METRICS_ROOFLINE_ROWS_H

#include "tools/model/roofline.h"

/* A value that is computed from counters. It has a metric's name, for the raw page. */
struct gt_roofline_row {
    char name[128], label[80];
    struct gt_metric metric;
    struct gt_value value;
};

/* A zeroed gt_roofline_rows is empty. It points into itself, and so cannot be copied. */
struct gt_roofline_rows {
    struct gt_roofline_row items[4 * GT_ARITHMETIC_COUNT + 4];
    size_t count;
    const char *nearest; /* the label of the nearest roof, or NULL */
    struct gt_builder verdict;
};

/* Replaces the rows. There are none if the measurement lacks the counters. */
void gt_roofline_rows_fill(struct gt_roofline_rows *rows, const struct gt_measurement *measurement);

#endif
