#include "tools/model/roofline.h"

#include <math.h>

#include "formats/counters/sections.h"

/* Below this percentage of every peak, no roof explains a kernel's time. */
static const double near_percent = 60;
/* No GPU comes near this rate. Only a damaged trace does. */
static const double most_rate = 1e24;

static struct gt_roof checked(double achieved, double peak) {
    bool is_sound = achieved >= 0 && achieved < most_rate && peak >= 1 && peak < most_rate;
    return is_sound ? (struct gt_roof){achieved < 1e-6 ? 0 : achieved, peak} : (struct gt_roof){0};
}

static struct gt_roof roof_of(const struct gt_measurement *measurement,
                              const struct gt_arithmetic *kind, double hertz) {
    double per_cycle = 0;
    for (size_t i = 0; i < GT_FINER_METRICS && kind->finer[i]; i++) {
        if (gt_measurement_find(measurement, kind->finer[i])) {
            return (struct gt_roof){0};
        }
    }
    for (size_t i = 0; i < GT_ARITHMETIC_TERMS && kind->terms[i].metric; i++) {
        const struct gt_term *term = &kind->terms[i];
        if (!term->is_optional || gt_measurement_find(measurement, term->metric)) {
            per_cycle += term->operations * gt_measurement_number(measurement, term->metric);
        }
    }
    double peak = kind->peak.operations * gt_measurement_number(measurement, kind->peak.metric);
    return checked(per_cycle * hertz, peak * hertz);
}

bool gt_roofline_of(const struct gt_measurement *measurement, struct gt_roofline *roofline) {
    double hertz = gt_measurement_number(measurement, GT_METRIC_SM_CLOCK);
    bool has_roof = false;
    roofline->dram = checked(gt_measurement_number(measurement, GT_METRIC_DRAM_RATE),
                             gt_measurement_number(measurement, GT_METRIC_DRAM_WIDTH) *
                                 gt_measurement_number(measurement, GT_METRIC_DRAM_CLOCK));
    for (size_t i = 0; i < GT_ARITHMETIC_COUNT; i++) {
        roofline->arithmetic[i] = roof_of(measurement, &gt_arithmetics[i], hertz);
        has_roof |= roofline->arithmetic[i].peak > 0;
    }
    return has_roof;
}

static void blend(struct gt_roof *mean, struct gt_roof next, double weight) {
    if (mean->peak == 0) {
        *mean = next;
    } else if (next.peak > 0) {
        mean->achieved += weight * (next.achieved - mean->achieved);
        mean->peak += weight * (next.peak - mean->peak);
    }
}

void gt_roofline_blend(struct gt_roofline *mean, const struct gt_roofline *next, double weight) {
    blend(&mean->dram, next->dram, weight);
    for (size_t i = 0; i < GT_ARITHMETIC_COUNT; i++) {
        blend(&mean->arithmetic[i], next->arithmetic[i], weight);
    }
}

bool gt_roofline_shows(const struct gt_roofline *roofline, size_t kind) {
    const struct gt_roof *roofs = roofline->arithmetic;
    if (roofs[kind].peak == 0 || roofs[kind].achieved > 0 || kind < GT_FIRST_TENSOR_ARITHMETIC) {
        return roofs[kind].peak > 0;
    }
    size_t fastest = 0;
    double peak = 0;
    for (size_t i = 0; i < GT_ARITHMETIC_COUNT; i++) {
        if (gt_arithmetics[i].is_dense_half && roofs[i].peak > peak) {
            fastest = i;
            peak = roofs[i].peak;
        }
    }
    return kind == fastest;
}

double gt_roofline_intensity(const struct gt_roofline *roofline, size_t kind) {
    double bytes = roofline->dram.achieved;
    return bytes > 0 ? roofline->arithmetic[kind].achieved / bytes : NAN;
}

static void consider(struct gt_nearest_roof *nearest, const char *label, struct gt_roof roof) {
    if (roof.achieved > 0 && 100 * roof.achieved / roof.peak > nearest->percent) {
        *nearest = (struct gt_nearest_roof){label, 100 * roof.achieved / roof.peak};
    }
}

/* A point lies under the sloping roof exactly when its share of DRAM's peak is greater than its
 * share of the arithmetic's. So the greatest share names the roof. */
struct gt_nearest_roof gt_roofline_nearest(const struct gt_roofline *roofline) {
    struct gt_nearest_roof nearest = {0};
    consider(&nearest, "DRAM", roofline->dram);
    for (size_t i = 0; i < GT_ARITHMETIC_COUNT; i++) {
        consider(&nearest, gt_arithmetics[i].label, roofline->arithmetic[i]);
    }
    return nearest;
}

void gt_roofline_describe(const struct gt_roofline *roofline, struct gt_builder *text) {
    const struct gt_nearest_roof nearest = gt_roofline_nearest(roofline);
    if (!nearest.label) {
        gt_builder_put(text, "No roof limits the kernel: nothing that has a roof was counted.");
    } else if (round(nearest.percent) >= near_percent) {
        gt_builder_printf(text, "The %s roof limits the kernel, which reaches %.0f%% of it.",
                          nearest.label, nearest.percent);
    } else {
        gt_builder_printf(text, "No roof limits the kernel yet: the nearest is %s, at %s%.0f%%.",
                          nearest.label, nearest.percent < 1 ? "under " : "",
                          fmax(1, round(nearest.percent)));
    }
    if (roofline->dram.peak == 0) {
        gt_builder_put(text, " DRAM was not measured.");
    }
}
