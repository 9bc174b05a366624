/* Implements gt_profiler with CUPTI's range profiler. CUPTI is loaded at the first launch whose
 * counters are to be read. */
#ifndef GT_PRELOAD_CUDA_PROFILER_H
#define GT_PRELOAD_CUDA_PROFILER_H

#include "preload/hook/replay.h"

extern const struct gt_profiler gt_cu_profiler;

#endif
