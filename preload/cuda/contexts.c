#include "preload/cuda/contexts.h"

#include "preload/cuda/devices.h"
#include "preload/cuda/event_ops.h"
#include "preload/timing/control.h"

/* The timeout for a device's primary_lock. The driver serialises the same calls, so the lock adds
 * little waiting. The timeout guards against a deadlock with locks that gtrace cannot see. */
#define PRIMARY_WAIT_NS (10 * GT_SECOND)

static _Atomic bool all_new;

void gt_cu_contexts_are_all_new(void) {
    all_new = true;
}

/* Creates the gt_context for the handle, and defines its device if necessary. Returns NULL if the
 * context cannot be used. For example, a handle can still be current after its context has been
 * reset, and the query for its device then fails. */
static struct gt_context *adopt(CUcontext handle, enum gt_context_kind kind) {
    CUdevice ordinal = -1;
    CUcontext popped;
    if (!handle || gt_cu.push_context(handle) != CUDA_SUCCESS) {
        return NULL;
    }
    struct gt_cu_device *device =
        gt_cu.current_device(&ordinal) == CUDA_SUCCESS ? gt_cu_device(ordinal) : NULL;
    gt_cu.pop_context(&popped);
    if (!device) {
        return NULL;
    }
    gt_cu_device_define(device, ordinal);
    return gt_timing_adopt_context(handle, kind, &device->device, &gt_cu_ops, all_new);
}

/* If gtrace missed a context's creation, it assumes a primary context, so that a reset of the
 * device ends it. */
struct gt_context *gt_cu_context_valid(CUcontext handle) {
    struct gt_context *context = gt_context_find(handle);
    return context ? context : adopt(handle, GT_CONTEXT_PRIMARY);
}

struct gt_context *gt_cu_context_current(void) {
    CUcontext handle;
    return gt_cu.current_context(&handle) == CUDA_SUCCESS ? gt_cu_context_valid(handle) : NULL;
}

static void add_new(struct gt_hook_call *c, CUcontext handle, enum gt_context_kind kind) {
    struct gt_context *context = adopt(handle, kind);
    if (context) {
        gt_hook_add_lifetime(c, GT_OBJECT_CONTEXT, false, handle, context->id);
    }
}

void gt_cu_context_created(struct gt_hook_call *c, CUcontext handle, enum gt_context_kind kind) {
    /* End any gt_context that still has this handle. Another thread may have just destroyed that
     * context, and the driver may have reused the handle before that thread's hook could end it. */
    struct gt_context *stale = gt_context_find(handle);
    if (stale) {
        gt_timing_hold(stale, false, 0);
        if (stale->handle == handle) {
            gt_hook_end_context(c, stale);
        }
        gt_timing_release(stale);
    }
    add_new(c, handle, kind);
}

void gt_cu_lock_primary(struct gt_hook_call *c, CUdevice ordinal) {
    struct gt_cu_device *device = gt_cu_device(ordinal);
    if (device && gt_lock_within(&device->primary_lock, PRIMARY_WAIT_NS)) {
        c->locked = &device->primary_lock;
        c->finally = gt_hook_release_held;
    }
}

void gt_cu_primary_retained(struct gt_hook_call *c, CUcontext handle, CUdevice ordinal) {
    struct gt_cu_device *device = gt_cu_device(ordinal);
    if (device) {
        device->retains++;
    }
    if (!gt_context_find(handle)) {
        add_new(c, handle, GT_CONTEXT_PRIMARY);
    }
}

void gt_cu_hold_context(struct gt_hook_call *c, CUcontext handle) {
    struct gt_context *context = gt_context_find(handle);
    if (context) {
        gt_hook_hold(c, context, true, gt_now_ns() + GT_DRAIN_DEADLINE_NS);
    }
}

/* Green contexts are destroyed with their device's primary context, so they are held too. */
void gt_cu_hold_primary(struct gt_hook_call *c, CUdevice ordinal, bool reset) {
    struct gt_cu_device *device = gt_cu_device(ordinal);
    gt_cu_lock_primary(c, ordinal);
    uint64_t deadline_ns = gt_now_ns() + GT_DRAIN_DEADLINE_NS;
    for (struct gt_context *context = gt_context_newest(); device && context;
         context = context->older) {
        if (context->handle && context->device == &device->device &&
            context->kind != GT_CONTEXT_CREATED) {
            gt_hook_hold(c, context, reset || device->retains <= 1, deadline_ns);
        }
    }
}

void gt_cu_primary_released(struct gt_hook_call *c, CUdevice ordinal) {
    struct gt_cu_device *device = gt_cu_device(ordinal);
    unsigned flags;
    int active = 0;
    if (device && device->retains > 0) {
        device->retains--;
    }
    if (gt_cu.primary_state(ordinal, &flags, &active) != CUDA_SUCCESS || !active) {
        gt_hook_end_held(c);
    }
}

CUcontext gt_cu_context_of_green(CUgreenCtx green) {
    CUcontext handle;
    return green && gt_cu.green_context && gt_cu.green_context(&handle, green) == CUDA_SUCCESS
               ? handle
               : NULL;
}
