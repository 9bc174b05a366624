/* Exact statistics of any number of durations or sizes, in 4 KiB of memory and a spill. */
#ifndef GT_TOOLS_BASE_DISTRIBUTION_H
#define GT_TOOLS_BASE_DISTRIBUTION_H

#include "tools/base/numbers.h"
#include "tools/base/spill.h"

/* Set `spill`, and zero the rest. Without one, no values are kept, and there is no median. If it
 * fails, the median is wrong. */
struct gt_distribution {
    unsigned __int128 squares; /* cannot overflow unless the total does */
    struct gt_spill *spill;
    uint64_t count, total; /* each stops at UINT64_MAX */
    uint64_t min, max;
    uint8_t *block; /* the newest values */
    size_t size, capacity;
    uint64_t spilled_blocks, last_offset;
};

void gt_distribution_add(struct gt_distribution *sample, uint64_t value);

/* Takes no more time or room for many repeats than for one. */
void gt_distribution_add_repeats(struct gt_distribution *sample, uint64_t value, uint64_t repeats);

/* These two need at least one value. The deviation is the sample form (n - 1). */
double gt_distribution_median(const struct gt_distribution *sample);
double gt_distribution_deviation(const struct gt_distribution *sample);

void gt_distribution_free(struct gt_distribution *sample);

#endif
