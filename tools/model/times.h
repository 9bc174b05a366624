/* Clamps the times in a trace, so that arithmetic on them cannot overflow even if the file is
 * damaged. */
#ifndef GT_TOOLS_MODEL_TIMES_H
#define GT_TOOLS_MODEL_TIMES_H

#include <stdint.h>

/* Only a damaged file has times beyond this limit. The sum of a few times within it cannot
 * overflow. */
#define GT_MAX_TIME_NS (INT64_C(1) << 59)

/* Reads a record's field as a signed time, clamped to the limit. */
static inline int64_t gt_time_of(uint64_t field) {
    int64_t time = (int64_t)field;
    return time > GT_MAX_TIME_NS ? GT_MAX_TIME_NS : time < -GT_MAX_TIME_NS ? -GT_MAX_TIME_NS : time;
}

#endif
