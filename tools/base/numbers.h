/* Arithmetic on unsigned times and counts that does not wrap around. */
#ifndef GT_TOOLS_BASE_NUMBERS_H
#define GT_TOOLS_BASE_NUMBERS_H

#include <stdint.h>

static inline uint64_t gt_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t gt_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Returns `a - b`, or 0 if that would be negative. */
static inline uint64_t gt_saturating_sub(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

static inline uint64_t gt_saturating_add(uint64_t a, uint64_t b) {
    return b > UINT64_MAX - a ? UINT64_MAX : a + b;
}

/* Returns `value / step`, rounded up. */
static inline uint64_t gt_div_round_up(uint64_t value, uint64_t step) {
    return value / step + (value % step != 0);
}

/* A three-way comparison for qsort, in ascending order. */
static inline int gt_compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

#endif
