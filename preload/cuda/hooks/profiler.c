/* Hooks for the calls that begin and end a capture range. cudaProfilerStart and cudaProfilerStop
 * call these too. */
#include "preload/cuda/hook.h"

/* clang-format off */
GT_DEFINE_HOOK(gt_cu_api, CUresult, cuProfilerStart, (.name = "cuProfilerStart", .since = 4000),
    GT_DELEGATING_BODY, (void), gt_hook_switch_profiler, (true))
GT_DEFINE_HOOK(gt_cu_api, CUresult, cuProfilerStop, (.name = "cuProfilerStop", .since = 4000),
    GT_DELEGATING_BODY, (void), gt_hook_switch_profiler, (false))
/* clang-format on */
