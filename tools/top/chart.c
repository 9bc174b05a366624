#include "tools/top/chart.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEVELS = 8 /* in one character */
};

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double gt_median_of(const double *values, size_t count) {
    double *known = gt_alloc((count + 1) * sizeof *known);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(values[i])) {
            known[size++] = values[i];
        }
    }
    qsort(known, size, sizeof *known, ascending);
    double median = size ? (known[(size - 1) / 2] + known[size / 2]) / 2 : NAN;
    free(known);
    return median;
}

/* A stall may fill most of a chart of steps, and is still not the usual. */
struct gt_chart gt_chart_of(const double *values, size_t count, enum gt_chart_kind kind,
                            enum gt_style style) {
    struct gt_chart chart = {values, count, kind, style, .usual = gt_median_of(values, count)};
    for (size_t i = 0; i < count; i++) {
        chart.highest = fmax(chart.highest, values[i]);
        if (kind == GT_CHART_STEPS && chart.usual > 8 * values[i]) {
            chart.usual = values[i];
        }
    }
    return chart;
}

/* Returns the height of a value's bar, from 0 to 1. */
static double height_of(const struct gt_chart *chart, double value) {
    const double usual_height = 0.375;
    if (chart->kind == GT_CHART_SHARES || !(value > 0)) {
        return value;
    }
    if (!(chart->usual > 0)) {
        return value / chart->highest;
    }
    double ratio = value / chart->usual;
    double top_ratio = fmax(chart->highest / chart->usual, 3);
    return ratio <= 1 ? usual_height * ratio
                      : usual_height + (1 - usual_height) * log(ratio) / log(top_ratio);
}

const char *gt_chart_glyph(const struct gt_canvas *canvas, double share, size_t row,
                           size_t height) {
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", ".", ".", "o", "o", "o", "o", "#", "#"};
    if (isnan(share)) {
        return " ";
    }
    if (share <= 0) {
        return row + 1 == height ? "_" : " ";
    }
    double level = fmax(round(share * (double)height * LEVELS), 1);
    level = fmin(fmax(level - (double)(height - 1 - row) * LEVELS, 0), LEVELS);
    return (canvas->is_utf8 ? blocks : letters)[(size_t)level];
}

/* A series whose median is 0 is one of bursts, in which none is unusual. */
static bool is_unusual(const struct gt_chart *chart, double value) {
    bool by_half = chart->usual > 0 && (value > 1.5 * chart->usual || value < chart->usual / 2);
    double distance = fabs(value - chart->usual);
    return chart->kind == GT_CHART_SHARES ? distance > 0.25 || (by_half && distance > 0.1)
                                          : by_half;
}

void gt_chart_draw(struct gt_canvas *canvas, const struct gt_chart *chart, size_t row,
                   size_t height) {
    for (size_t i = 0; i < chart->count; i++) {
        double value = chart->values[i];
        enum gt_style style = is_unusual(chart, value) ? GT_STYLE_WARNING
                              : value > 0              ? chart->style
                                                       : GT_STYLE_FAINT;
        gt_canvas_put(canvas, style, gt_chart_glyph(canvas, height_of(chart, value), row, height));
    }
}
