/* Draws a series of values as bars, one column each. */
#ifndef GT_TOOLS_TOP_CHART_H
#define GT_TOOLS_TOP_CHART_H

#include "tools/top/canvas.h"

enum gt_chart_kind {
    GT_CHART_SHARES, /* from 0 to 1, as the scale is */
    GT_CHART_STEPS,
    GT_CHART_AMOUNTS,
};

struct gt_chart {
    const double *values; /* NAN leaves a column blank */
    size_t count;
    enum gt_chart_kind kind;
    enum gt_style style;
    double usual, highest;
};

/* Unless the values are shares, the scale puts the usual one a little below the middle, so that a
 * rise shows as well as a dip. Above that it is logarithmic, so that one great spike does not
 * flatten the others. */
struct gt_chart gt_chart_of(const double *values, size_t count, enum gt_chart_kind kind,
                            enum gt_style style);

/* Adds one row of a chart that is `height` rows high; row 0 is the top. Bars that are far from the
 * usual stand out. */
void gt_chart_draw(struct gt_canvas *canvas, const struct gt_chart *chart, size_t row,
                   size_t height);

/* Returns the character for that row of one value's bar. */
const char *gt_chart_glyph(const struct gt_canvas *canvas, double share, size_t row, size_t height);

/* Returns the median of the values that are not NAN, or else NAN. */
double gt_median_of(const double *values, size_t count);

#endif
