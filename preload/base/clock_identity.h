#ifndef GT_PRELOAD_BASE_CLOCK_IDENTITY_H
#define GT_PRELOAD_BASE_CLOCK_IDENTITY_H

#include <stdint.h>

/* The same number for all processes whose CLOCK_MONOTONIC_RAW agree, or 0 if that is unknown. */
uint64_t gt_clock_identity(void);

#endif
