/* The macros for the tables of CUDA driver hooks in preload/cuda/hooks/.
 *
 * To hook a function, first grep that folder for its name without "cu", because it may be hooked
 * already. Macros assemble a few names from parts, such as MemsetD##bits, so try a part of the name
 * too. If there is no hook, add a row to the file for the function's subject. Nothing else in the
 * library needs to be registered or exported. For example:
 *
 *   GT_CU_HOOK(MemFree, _v2, 3020, FREE, "cudaFree", (CUdeviceptr address), (address),
 *       NOTHING, FREES(DEVICE, address, 0))
 *
 * The columns, in order:
 *
 *   Name          The driver function's name without "cu". The trace calls this one cuMemFree.
 *   variant       The suffix of the exported symbol, here cuMemFree_v2. It may be empty.
 *   version       The CUDA version in the name of the variant's type in cudaTypedefs.h, here
 *                 PFN_cuMemFree_v3020. The compiler checks the parameters against that type. If
 *                 CUDA 12.0's headers lack the type, declare it in driver_abi.h.
 *   KIND          A gt_call_kind (formats/trace/schema.h) without GT_CALL_. Reports classify calls
 *                 by it, and it decides whether the call gets a stack (hook/stack_policy.c).
 *   runtime       The runtime functions that this driver call stands for, or NULL. It is a list of
 *                 name prefixes, separated by "|". When cudaFree calls cuMemFree, the trace shows
 *                 cudaFree. When a runtime function that is not listed does, it shows cuMemFree.
 *   (parameters)  The function's parameter list. Use (void) if there are none.
 *   (arguments)   The names of those parameters, to pass to the real function.
 *   before        An expression that runs before the real function. The driver has not checked the
 *                 arguments yet, so pointers may be NULL and handles invalid.
 *   after         An expression that runs after the real function, only if that succeeded.
 *
 * `before` and `after` run only if the call is being recorded. They can use the parameters and `c`,
 * which points to the gt_hook_call. With NOTHING in both, the trace has the call's name, time and
 * result. hook/effects.h and hook/launch.h have the functions that record more, and hook/define.h
 * has shorthands such as FREES. A call that queues GPU work needs a gt_hook_queue* function in
 * `before` and the matching gt_hook_add* function in `after`. Many rows use a local macro that
 * expands to both columns.
 *
 * If the driver also exports the function with the suffix _ptsz or _ptds, for the per-thread
 * default stream, use GT_CU_HOOK_PTSZ or GT_CU_HOOK_PTDS. They hook both symbols.
 *
 * Once a function has a row, each of its later variants needs one too: every
 * PFN_cu<Name>_v<version> with a higher version, up to GT_CU_KNOWN_VERSION. Otherwise
 * cuGetProcAddress would answer a request for the missing variant with the hook of an earlier one,
 * whose parameters differ. tests/lint/test_variants.py checks this. Variants older than the
 * function's first row need none.
 *
 * Once the driver is initialised, a call of any function with such a row begins the trace, except
 * cuInit (see start.h). So hooking a function that launchers call only to count or list the devices
 * makes those launchers write traces too.
 *
 * To test the hook on the simulated driver, the simulator must have the function. Its entry points
 * are listed in tests/fakes/cuda/entry_points.def. */
#ifndef GT_PRELOAD_CUDA_HOOK_H
#define GT_PRELOAD_CUDA_HOOK_H

#include "preload/cuda/driver.h"
#include "preload/hook/define.h"

#define GT_CU_DEFINE(BODY, symbol, Name, version, per_thread_, KIND, runtime_, params, ...) \
    GT_DEFINE_HOOK(gt_cu_api, CUresult, symbol,                                             \
                   (.name = "cu" #Name, .runtime = (runtime_), .since = (version),          \
                    .per_thread = (per_thread_), .kind = GT_CALL_##KIND),                   \
                   BODY, params, CUresult, PFN_cu##Name##_v##version, __VA_ARGS__)

#define GT_CU_HOOK(Name, variant, version, ...) \
    GT_CU_DEFINE(GT_RECORDING_BODY, cu##Name##variant, Name, version, false, __VA_ARGS__)

#define GT_CU_HOOK_BOTH(BODY, mode, Name, variant, version, ...)             \
    GT_CU_DEFINE(BODY, cu##Name##variant, Name, version, false, __VA_ARGS__) \
    GT_CU_DEFINE(BODY, cu##Name##variant##mode, Name, version, true, __VA_ARGS__)

#define GT_CU_HOOK_PTSZ(...) GT_CU_HOOK_BOTH(GT_RECORDING_BODY, _ptsz, __VA_ARGS__)
#define GT_CU_HOOK_PTDS(...) GT_CU_HOOK_BOTH(GT_RECORDING_BODY, _ptds, __VA_ARGS__)

/* Like GT_CU_HOOK_PTSZ, but faster, for the most common kernel launches. It has the columns
 * `shape`, `stream` and `describe` instead of `before` and `after`; see GT_LAUNCHING_BODY. */
#define GT_CU_LAUNCH_HOOK(...) GT_CU_HOOK_BOTH(GT_LAUNCHING_BODY, _ptsz, __VA_ARGS__)

#endif
