/* Ends a context together with its streams. */
#ifndef GT_PRELOAD_GPU_TEARDOWN_H
#define GT_PRELOAD_GPU_TEARDOWN_H

#include "preload/gpu/context.h"

/* Call it after the driver has destroyed the context, between gt_timing_hold and gt_timing_release.
 * Returns the id that the context had, or 0 if another thread has ended it already. */
uint64_t gt_context_end(struct gt_context *context);

#endif
