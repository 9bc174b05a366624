/* The tool's own clock, for timeouts and intervals. Traces have another. */
#ifndef GT_TOOLS_BASE_MONOTONIC_H
#define GT_TOOLS_BASE_MONOTONIC_H

#include <stdint.h>
#include <time.h>

static inline uint64_t gt_monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline int64_t gt_monotonic_ms(void) {
    return (int64_t)(gt_monotonic_ns() / 1000000);
}

#endif
