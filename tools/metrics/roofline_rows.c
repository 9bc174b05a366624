#include "tools/metrics/roofline_rows.h"

#include <stdio.h>

struct subject {
    struct gt_roofline_rows *rows;
    const char *id, *label;
};

static void add(struct subject subject, const char *suffix, const char *label, const char *unit,
                double number) {
    struct gt_roofline_row *row = &subject.rows->items[subject.rows->count++];
    snprintf(row->name, sizeof row->name, "derived__roofline_%s.%s", subject.id, suffix);
    snprintf(row->label, sizeof row->label, "%s %s", subject.label, label);
    row->metric =
        (struct gt_metric){row->name, (char *)unit, GT_METRIC_IN_SECTION, GT_FIGURE_COUNT};
    row->value = (struct gt_value){&row->metric, number};
}

static void add_rate(struct subject subject, struct gt_roof roof, const char *unit) {
    add(subject, "per_second", "Achieved", unit, roof.achieved);
    add(subject, "pct_of_peak", "Share of Peak", "percent", 100 * roof.achieved / roof.peak);
}

void gt_roofline_rows_fill(struct gt_roofline_rows *rows,
                           const struct gt_measurement *measurement) {
    struct gt_roofline roofline;
    rows->count = 0;
    rows->nearest = NULL;
    gt_builder_clear(&rows->verdict);
    if (!gt_roofline_of(measurement, &roofline)) {
        return;
    }
    if (roofline.dram.peak > 0) {
        const struct subject dram = {rows, "dram", "DRAM"};
        add(dram, "peak", "Peak", "byte/second", roofline.dram.peak);
        add_rate(dram, roofline.dram, "byte/second");
    }
    for (size_t i = 0; i < GT_ARITHMETIC_COUNT; i++) {
        const struct gt_arithmetic *kind = &gt_arithmetics[i];
        const struct subject subject = {rows, kind->id, kind->label};
        const char *unit = kind->is_integer ? "OP/second" : "FLOP/second";
        if (gt_roofline_shows(&roofline, i)) {
            add(subject, "peak", "Peak", unit, roofline.arithmetic[i].peak);
        }
        if (roofline.arithmetic[i].achieved > 0) {
            add_rate(subject, roofline.arithmetic[i], unit);
            add(subject, "per_byte", "Arithmetic Intensity",
                kind->is_integer ? "OP/byte" : "FLOP/byte", gt_roofline_intensity(&roofline, i));
        }
    }
    const struct gt_nearest_roof nearest = gt_roofline_nearest(&roofline);
    add((struct subject){rows, "nearest", "Nearest Roof"}, "pct_of_peak", "Share of Peak",
        "percent", nearest.percent);
    rows->nearest = nearest.label;
    gt_roofline_describe(&roofline, &rows->verdict);
}
