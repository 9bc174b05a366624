/* Makes the hooks for one row of a table.
 *
 *   GT_HIP_HOOK(Name, KIND, (parameters), (arguments), before, after)
 *
 * The columns are those of preload/hook/define.h, and hipName is the symbol. GT_HIP_HOOK_SPT also
 * makes hipName_spt, the per-thread default stream's variant. The _LATER forms are for functions
 * that HIP 5.2's C headers lack. A hook whose function the runtime lacks stays invisible to dlsym.
 */
#ifndef GT_PRELOAD_HIP_HOOK_H
#define GT_PRELOAD_HIP_HOOK_H

#include "preload/hip/runtime.h"
#include "preload/hook/define.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): parameter lists */
#define GT_HIP_UNCHECKED(Name, params) hipError_t(*) params
/* NOLINTEND(bugprone-macro-parentheses) */

/* The compiler checks the rows against HIP 5's headers. Later ones add a const here and there. */
#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR == 2
#define GT_HIP_CHECKED(Name, params) __typeof__(&hip##Name)
#else
#define GT_HIP_CHECKED GT_HIP_UNCHECKED
#endif

#define GT_HIP_DEFINE(symbol, Name, TYPE, per_thread_, KIND, params, ...)                      \
    GT_DEFINE_HOOK(gt_hip_api, hipError_t, symbol,                                             \
                   (.name = "hip" #Name, .per_thread = (per_thread_), .kind = GT_CALL_##KIND), \
                   GT_RECORDING_BODY, params, hipError_t, TYPE(Name, params), __VA_ARGS__)

#define GT_HIP_BOTH(Name, TYPE, ...)                         \
    GT_HIP_DEFINE(hip##Name, Name, TYPE, false, __VA_ARGS__) \
    GT_HIP_DEFINE(hip##Name##_spt, Name, TYPE, true, __VA_ARGS__)

#define GT_HIP_HOOK(Name, ...) GT_HIP_DEFINE(hip##Name, Name, GT_HIP_CHECKED, false, __VA_ARGS__)
#define GT_HIP_HOOK_SPT(Name, ...) GT_HIP_BOTH(Name, GT_HIP_CHECKED, __VA_ARGS__)
#define GT_HIP_HOOK_UNCHECKED(Name, ...) \
    GT_HIP_DEFINE(hip##Name, Name, GT_HIP_UNCHECKED, false, __VA_ARGS__)
#define GT_HIP_HOOK_UNCHECKED_SPT(Name, ...) GT_HIP_BOTH(Name, GT_HIP_UNCHECKED, __VA_ARGS__)

/* A hook that records nothing, and leaves all to function(entry, route, args...). */
#define GT_HIP_DELEGATE(Result, symbol, params, function, args)                               \
    GT_DEFINE_HOOK(gt_hip_api, Result, symbol, (.name = #symbol), GT_DELEGATING_BODY, params, \
                   function, args)

#endif
