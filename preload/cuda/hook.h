/* Makes the hooks for one row of a table.
 *
 *   GT_CU_HOOK(Name, variant, version, KIND, runtime, (parameters), (arguments), before, after)
 *
 * Name, variant  cuNameVARIANT is the exported symbol: MemAlloc, _v2
 * version        PFN_cuName_vVERSION is its type, which the compiler checks the row against
 * KIND           a gt_call_kind
 * runtime        NULL, or the starts of the runtime functions whose principal driver call this is,
 *                with | between them. Called for one of those, it is recorded under that name.
 * before         an expression that runs before the driver's function. The arguments may be bad.
 * after          one that runs if it succeeded. In both, `c` is the gt_cu_call.
 *
 * GT_CU_HOOK_PTSZ and GT_CU_HOOK_PTDS also make the per-thread default stream's variant. */
#ifndef GT_PRELOAD_CUDA_HOOK_H
#define GT_PRELOAD_CUDA_HOOK_H

#include "preload/cuda/call.h"

#define NOTHING (void)0

/* The assembler name keeps cuda.h's declarations and renaming macros out of it. */
#define GT_CU_DEFINE(symbol_, name_, since_, per_thread_, KIND, runtime_, BODY, params, ...)   \
    GT_EXPORT CUresult symbol_##_linked params __asm__(#symbol_);                              \
    static CUresult symbol_##_direct params;                                                   \
    static struct gt_cu_entry symbol_##_entry = {.symbol = #symbol_,                           \
                                                 .name = (name_),                              \
                                                 .runtime = (runtime_),                        \
                                                 .since = (since_),                            \
                                                 .per_thread = (per_thread_),                  \
                                                 .kind = GT_CALL_##KIND,                       \
                                                 .linked_hook = symbol_##_linked,              \
                                                 .direct_hook = symbol_##_direct};             \
    GT_CU_LISTED static struct gt_cu_entry *const symbol_##_listed = &symbol_##_entry;         \
    CUresult symbol_##_linked params BODY(symbol_##_entry, GT_CU_LINKED, params,               \
                                          __VA_ARGS__) static CUresult symbol_##_direct params \
    BODY(symbol_##_entry, GT_CU_DIRECT, params, __VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): types, parameter lists and argument lists */
#define GT_CU_BODY(entry, route, params, type, args, before, after)                               \
    {                                                                                             \
        struct gt_cu_call call;                                                                   \
        struct gt_cu_call *const c = &call;                                                       \
        CUresult(*real) params = (type)gt_cu_enter(c, &entry, route, __builtin_frame_address(0)); \
        if (c->recording) {                                                                       \
            before;                                                                               \
        }                                                                                         \
        gt_cu_forward(c);                                                                         \
        if (gt_cu_returned(c, real ? real args : GT_CU_NO_TARGET)) {                              \
            after;                                                                                \
        }                                                                                         \
        return gt_cu_leave(c);                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define GT_CU_HOOK(Name, variant, version, KIND, runtime, params, ...)                             \
    GT_CU_DEFINE(cu##Name##variant, "cu" #Name, version, false, KIND, runtime, GT_CU_BODY, params, \
                 PFN_cu##Name##_v##version, __VA_ARGS__)

#define GT_CU_HOOK_BOTH(mode, Name, variant, version, KIND, runtime, params, ...)               \
    GT_CU_HOOK(Name, variant, version, KIND, runtime, params, __VA_ARGS__)                      \
    GT_CU_DEFINE(cu##Name##variant##mode, "cu" #Name, version, true, KIND, runtime, GT_CU_BODY, \
                 params, PFN_cu##Name##_v##version, __VA_ARGS__)

#define GT_CU_HOOK_PTSZ(...) GT_CU_HOOK_BOTH(_ptsz, __VA_ARGS__)
#define GT_CU_HOOK_PTDS(...) GT_CU_HOOK_BOTH(_ptds, __VA_ARGS__)

#endif
