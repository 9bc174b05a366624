/* Formats durations as nvprof does: 886ns, 12.513us, 4.8682ms, 1.72898s. */
#ifndef GT_TOOLS_BASE_DURATION_H
#define GT_TOOLS_BASE_DURATION_H

#include <stdint.h>

/* A number as text, returned by value so that it can be an argument of printf. */
struct gt_short_text {
    char text[24];
};

struct gt_short_text gt_duration_of(uint64_t ns);

#endif
