/* Which processes belong to one run, so that none replaces another's trace. */
#ifndef GT_PRELOAD_BASE_RUN_ID_H
#define GT_PRELOAD_BASE_RUN_ID_H

#include <stdint.h>

/* The same for all that one `gtrace record` started or, without it, for all descendants of the
 * oldest ancestor that was started with the library preloaded. */
uint64_t gt_run_id(void);

#endif
