/* Limits the times in a trace, so that arithmetic on those of a damaged file cannot overflow. */
#ifndef GT_TOOLS_MODEL_TIMES_H
#define GT_TOOLS_MODEL_TIMES_H

#include <stdint.h>

/* Times beyond this come only from damaged files. Below it, sums of a few cannot overflow. */
#define GT_MAX_TIME_NS (INT64_C(1) << 59)

static inline int64_t gt_time_of(uint64_t field) {
    int64_t time = (int64_t)field;
    return time > GT_MAX_TIME_NS ? GT_MAX_TIME_NS : time < -GT_MAX_TIME_NS ? -GT_MAX_TIME_NS : time;
}

#endif
