/* Hooks for cuInit and for contexts. cuda/hook.h explains the rows. */
#include "preload/cuda/contexts.h"
#include "preload/cuda/hook.h"
#include "preload/cuda/start.h"
#include "preload/timing/control.h"

static struct gt_context *context_or_current(CUcontext handle) {
    return handle ? gt_cu_context_valid(handle) : gt_cu_context_current();
}

/* Records that the call made every stream of the context wait for the event. */
static void add_barrier(struct gt_hook_call *c, CUcontext handle, CUevent event) {
    struct gt_context *context = context_or_current(handle);
    if (context) {
        gt_timing_note_barrier(context);
    }
    gt_call_record_add(&c->record, GT_REC_WAIT)->wait = (struct gt_rec_wait){
        .call = c->record.id, .kind = GT_WAIT_EVENT, .handle = (uintptr_t)event};
}

/* clang-format off */
#define CREATES_CONTEXT gt_cu_context_created(c, *out, GT_CONTEXT_CREATED)
#define DESTROYS_CONTEXT(context) gt_cu_hold_context(c, context), gt_hook_end_held(c)

GT_CU_HOOK(Init, , 2000, OTHER, NULL, (unsigned flags), (flags), NOTHING, gt_cu_start_succeeded())

GT_CU_HOOK(DevicePrimaryCtxRetain, , 7000, LIFE, NULL, (CUcontext *out, CUdevice device),
    (out, device), gt_cu_lock_primary(c, device), gt_cu_primary_retained(c, *out, device))

#define PRIMARY_ENDS(variant, version)                                                             \
GT_CU_HOOK(DevicePrimaryCtxRelease, variant, version, LIFE, NULL, (CUdevice device), (device),     \
    gt_cu_hold_primary(c, device, false), gt_cu_primary_released(c, device))                       \
GT_CU_HOOK(DevicePrimaryCtxReset, variant, version, LIFE, "cudaDeviceReset|cudaThreadExit",        \
    (CUdevice device), (device), gt_cu_hold_primary(c, device, true), gt_hook_end_held(c))
PRIMARY_ENDS(, 7000)
PRIMARY_ENDS(_v2, 11000)

GT_CU_HOOK(CtxCreate, , 2000, LIFE, NULL, (CUcontext *out, unsigned flags, CUdevice device),
    (out, flags, device), NOTHING, CREATES_CONTEXT)
GT_CU_HOOK(CtxCreate, _v2, 3020, LIFE, NULL, (CUcontext *out, unsigned flags, CUdevice device),
    (out, flags, device), NOTHING, CREATES_CONTEXT)
GT_CU_HOOK(CtxCreate, _v3, 11040, LIFE, NULL,
    (CUcontext *out, CUexecAffinityParam *params, int count, unsigned flags, CUdevice device),
    (out, params, count, flags, device), NOTHING, CREATES_CONTEXT)
GT_CU_HOOK(CtxDestroy, , 2000, LIFE, NULL, (CUcontext context), (context),
    DESTROYS_CONTEXT(context))
GT_CU_HOOK(CtxDestroy, _v2, 4000, LIFE, NULL, (CUcontext context), (context),
    DESTROYS_CONTEXT(context))
/* cuCtxDetach does not destroy a context that was attached more than once. gtrace ends its
 * gt_context anyway, and creates another at the context's next use. */
GT_CU_HOOK(CtxDetach, , 2000, LIFE, NULL, (CUcontext context), (context), DESTROYS_CONTEXT(context))

GT_CU_HOOK(CtxSynchronize, , 2000, SYNC, "cudaDeviceSynchronize|cudaThreadSynchronize", (void), (),
    NOTHING, gt_hook_add_context_sync(c, gt_cu_context_current()))
GT_CU_HOOK(CtxEnablePeerAccess, , 4000, OTHER, "cudaDeviceEnablePeerAccess",
    (CUcontext peer, unsigned flags), (peer, flags), NOTHING, NOTHING)

GT_CU_HOOK(GreenCtxCreate, , 12040, LIFE, NULL,
    (CUgreenCtx *out, CUdevResourceDesc resources, CUdevice device, unsigned flags),
    (out, resources, device, flags),
    NOTHING, gt_cu_context_created(c, gt_cu_context_of_green(*out), GT_CONTEXT_GREEN))
GT_CU_HOOK(GreenCtxDestroy, , 12040, LIFE, NULL, (CUgreenCtx green), (green),
    DESTROYS_CONTEXT(gt_cu_context_of_green(green)))
GT_CU_HOOK(GreenCtxWaitEvent, , 12040, WAIT, NULL, (CUgreenCtx green, CUevent event),
    (green, event), NOTHING, add_barrier(c, gt_cu_context_of_green(green), event))
GT_CU_HOOK(CtxCreate, _v4, 12050, LIFE, NULL,
    (CUcontext *out, CUctxCreateParams *params, unsigned flags, CUdevice device),
    (out, params, flags, device), NOTHING, CREATES_CONTEXT)
GT_CU_HOOK(CtxWaitEvent, , 12050, WAIT, NULL, (CUcontext context, CUevent event), (context, event),
    NOTHING, add_barrier(c, context, event))
GT_CU_HOOK(CtxSynchronize, _v2, 13000, SYNC, "cudaDeviceSynchronize", (CUcontext context),
    (context), NOTHING, gt_hook_add_context_sync(c, context_or_current(context)))
/* clang-format on */
