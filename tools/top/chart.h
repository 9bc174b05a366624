/* Draws a series of values as bars, one column each. */
#ifndef GT_TOOLS_TOP_CHART_H
#define GT_TOOLS_TOP_CHART_H

#include "tools/top/canvas.h"

struct gt_chart {
    const double *values; /* NAN leaves a column blank */
    size_t count;
    bool is_share; /* the values are from 0 to 1, and so is the scale */
    double median, ceiling;
};

/* Unless the values are shares, the scale puts the median at no more than half the height, so that
 * a rise shows as well as a dip. */
struct gt_chart gt_chart_of(const double *values, size_t count, bool is_share);

/* Adds one row of a chart that is `height` rows high; row 0 is the top. Bars that are far from the
 * median stand out. */
void gt_chart_draw(struct gt_canvas *canvas, const struct gt_chart *chart, size_t row,
                   size_t height);

/* Returns the character for that row of one value's bar. */
const char *gt_chart_glyph(const struct gt_canvas *canvas, double share, size_t row, size_t height);

/* Returns the median of the values that are not NAN, or else NAN. */
double gt_median_of(const double *values, size_t count);

#endif
