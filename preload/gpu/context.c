#include "preload/gpu/context.h"

#include <stdlib.h>

#include "preload/output/queue.h"

/* The timeout for adoption_lock. Its holder calls the driver, which may need the dynamic loader's
 * lock. Without a timeout, a waiting thread that holds the loader's lock would deadlock with it. */
#define ADOPTION_WAIT_NS (5 * GT_SECOND)

static _Atomic(struct gt_context *) newest;
static struct gt_lock adoption_lock;
static uint64_t last_number;

struct gt_context *gt_context_newest(void) {
    return newest;
}

struct gt_context *gt_context_find(const void *handle) {
    struct gt_context *context = handle ? newest : NULL;
    while (context && context->handle != handle) {
        context = context->older;
    }
    return context;
}

static struct gt_context *unused_context(size_t bytes) {
    struct gt_context *context = newest;
    while (context && (context->handle || context->id || context->holds)) {
        context = context->older;
    }
    if (!context && (context = calloc(1, bytes))) {
        context->older = newest;
        newest = context;
    }
    return context;
}

static struct gt_context *add(void *handle, enum gt_context_kind kind, struct gt_device *device,
                              const struct gt_gpu_extension *extension, const void *argument) {
    struct gt_context *context = unused_context(extension->context_bytes);
    if (!context) {
        return NULL;
    }
    context->kind = kind;
    context->device = device;
    context->extension = extension;
    if (!extension->add_context(context, handle, argument)) {
        return NULL;
    }
    context->id =
        gt_define(&(struct gt_record){GT_REC_CONTEXT, .context = {
                                                          .device = device->id,
                                                          .calibration = device->calibration,
                                                          .number = ++last_number,
                                                          .kind = kind,
                                                      }});
    context->handle = handle; /* set last, because other threads can then find the context */
    return context;
}

struct gt_context *gt_context_adopt(void *handle, enum gt_context_kind kind,
                                    struct gt_device *device,
                                    const struct gt_gpu_extension *extension,
                                    const void *argument) {
    if (!gt_lock_within(&adoption_lock, ADOPTION_WAIT_NS)) {
        return NULL;
    }
    struct gt_context *context = gt_context_find(handle);
    if (!context) {
        context = add(handle, kind, device, extension, argument);
    }
    gt_unlock(&adoption_lock);
    return context;
}
