/* Statistics of a set of durations or sizes. */
#ifndef GT_TOOLS_BASE_SAMPLE_H
#define GT_TOOLS_BASE_SAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is an empty one. */
struct gt_sample {
    size_t count, capacity;
    uint64_t total, min, max; /* the total stops at UINT64_MAX */
    uint64_t *values;
};

/* The median and the deviation need every value kept. */
void gt_sample_add(struct gt_sample *sample, uint64_t value, bool keep);

/* These three need at least one value. The deviation is the sample form (n - 1). */
double gt_sample_mean(const struct gt_sample *sample);
double gt_sample_median(const struct gt_sample *sample);
double gt_sample_deviation(const struct gt_sample *sample);

void gt_sample_free(struct gt_sample *sample);

#endif
