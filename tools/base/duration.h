/* Durations as nvprof writes them: 886ns, 12.513us, 4.8682ms, 1.72898s. */
#ifndef GT_TOOLS_BASE_DURATION_H
#define GT_TOOLS_BASE_DURATION_H

#include <stdint.h>

struct gt_duration {
    char text[24];
};

struct gt_duration gt_duration_of(uint64_t ns);

#endif
