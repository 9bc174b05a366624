/* Identifies the host clock, so that a reader can tell which processes' times are comparable. */
#ifndef GT_PRELOAD_BASE_CLOCK_IDENTITY_H
#define GT_PRELOAD_BASE_CLOCK_IDENTITY_H

#include <stdint.h>

/* Returns a number that is the same for all processes whose CLOCK_MONOTONIC_RAW agree, or 0 if the
 * clock cannot be identified. */
uint64_t gt_clock_identity(void);

#endif
