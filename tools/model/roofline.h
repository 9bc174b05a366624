/* A kernel's place in the roofline model: its rates of arithmetic and of DRAM traffic, beside the
 * GPU's peaks at the clocks that it ran at. */
#ifndef GT_TOOLS_MODEL_ROOFLINE_H
#define GT_TOOLS_MODEL_ROOFLINE_H

#include "formats/counters/arithmetic.h"
#include "tools/base/builder.h"
#include "tools/model/measurement.h"

/* Both are per second. They are 0 if the roof was not measured. */
struct gt_roof {
    double achieved, peak;
};

/* A zeroed gt_roofline has no roofs. */
struct gt_roofline {
    struct gt_roof dram;                            /* in bytes */
    struct gt_roof arithmetic[GT_ARITHMETIC_COUNT]; /* in operations, as in gt_arithmetics */
};

/* Fills in `roofline`. Returns false if the measurement has no roof of arithmetic. */
bool gt_roofline_of(const struct gt_measurement *measurement, struct gt_roofline *roofline);

/* Moves `mean` towards `next` by `weight`, which is next's share of the time of both. */
void gt_roofline_blend(struct gt_roofline *mean, const struct gt_roofline *next, double weight);

/* Returns whether to show a kind's peak: the kernel uses the kind, or it is half, single or double
 * precision, or the fastest dense FP16 of the tensor cores. */
bool gt_roofline_shows(const struct gt_roofline *roofline, size_t kind);

/* Returns a kind's operations per byte of DRAM traffic, or NAN if no traffic was counted. */
double gt_roofline_intensity(const struct gt_roofline *roofline, size_t kind);

/* The roof that a kernel comes nearest. */
struct gt_nearest_roof {
    const char *label; /* "DRAM" or an arithmetic's label; NULL if the kernel did neither */
    double percent;    /* of that roof's peak */
};

struct gt_nearest_roof gt_roofline_nearest(const struct gt_roofline *roofline);

/* Appends a sentence that says which roof limits the kernel, and how near it comes. */
void gt_roofline_describe(const struct gt_roofline *roofline, struct gt_builder *text);

#endif
