/* Exact statistics, the median included, of any number of durations or sizes. A distribution keeps
 * about 4 KiB of values in memory, and the rest in a spill (spill.h). */
#ifndef GT_TOOLS_BASE_DISTRIBUTION_H
#define GT_TOOLS_BASE_DISTRIBUTION_H

#include "tools/base/numbers.h"
#include "tools/base/spill.h"

/* The caller sets `spill`, and zeroes the rest. If `spill` is NULL, the values are not kept and
 * there is no median. If the spill fails, the median is wrong. */
struct gt_distribution {
    unsigned __int128 squares; /* the sum of squares; cannot overflow unless `total` does */
    struct gt_spill *spill;
    uint64_t count, total; /* each saturates at UINT64_MAX */
    uint64_t min, max;
    uint8_t *block; /* the values that have not gone to the spill yet */
    size_t size, capacity;
    uint64_t spilled_blocks, last_offset;
    /* Set only by gt_distribution_with. */
    const struct gt_distribution *more;
    uint64_t own_repeats, more_repeats;
};

void gt_distribution_add(struct gt_distribution *distribution, uint64_t value);

/* Adds `value` `repeats` times, in constant time and space. */
void gt_distribution_add_repeats(struct gt_distribution *distribution, uint64_t value,
                                 uint64_t repeats);

/* Returns a view that has the values of `distribution` `times` times, and those of `part` `repeats`
 * more times. `part` must hold some of the same values. The view is only for reading, and is not
 * freed. */
struct gt_distribution gt_distribution_with(const struct gt_distribution *distribution,
                                            uint64_t times, const struct gt_distribution *part,
                                            uint64_t repeats);

/* Returns the median. The distribution must have at least one value. */
double gt_distribution_median(const struct gt_distribution *distribution);

/* Returns the standard deviation, with divisor n - 1. The distribution must have at least one
 * value. */
double gt_distribution_deviation(const struct gt_distribution *distribution);

void gt_distribution_free(struct gt_distribution *distribution);

#endif
