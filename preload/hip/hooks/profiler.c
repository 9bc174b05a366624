/* Hooks for the calls that begin and end a capture range. */
#include "preload/hip/hook.h"

/* clang-format off */
GT_HIP_DELEGATE(hipError_t, hipProfilerStart, (void), gt_hook_switch_profiler, (true))
GT_HIP_DELEGATE(hipError_t, hipProfilerStop, (void), gt_hook_switch_profiler, (false))
/* clang-format on */
