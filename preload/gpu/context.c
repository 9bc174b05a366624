#include "preload/gpu/context.h"

#include <stdlib.h>

#include "preload/base/config.h"
#include "preload/base/log.h"
#include "preload/gpu/stream.h"
#include "preload/output/queue.h"
#include "preload/timing/events/calibrate.h"
#include "preload/timing/events/poller.h"

/* Adoption calls the driver, which may need the loader's lock, which the waiting thread may hold.
 */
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

/* By calloc, so that its pool takes no memory until it is used, and a leak checker sees into it. */
static struct gt_context *new_context(void) {
    char *memory = calloc(1, sizeof(struct gt_context) + GT_CACHE_LINE_BYTES);
    return memory ? (void *)(memory + -(uintptr_t)memory % GT_CACHE_LINE_BYTES) : NULL;
}

static struct gt_context *unused_context(void) {
    struct gt_context *context = newest;
    while (context && (context->handle || context->id || context->holds)) {
        context = context->older;
    }
    if (!context && (context = new_context())) {
        context->older = newest;
        newest = context;
    }
    return context;
}

/* A launch that blocks would never return to open its gate. */
static void prepare_gates(struct gt_context *context) {
    static bool said;
    bool blocks = context->ops->launches_block && context->ops->launches_block();
    context->gated = !blocks && gt_gates_prepare(&context->gates, context->ops);
    if (!context->gated && !said) {
        said = true;
        gt_log("precise timing is not possible %s; timing as with --timing=all",
               blocks ? "while launches block" : "with this driver");
    }
}

static enum gt_timing_status prepare_timing(struct gt_context *context, void *handle, bool fresh) {
    struct gt_record record = {.type = GT_REC_CALIBRATION};
    int saved;
    if (gt_config.mode == GT_MODE_OFF) {
        return GT_UNTIMED_OFF;
    }
    if (!gt_poller_start()) {
        return GT_UNTIMED_CLOSING;
    }
    if (!context->ops->enter(handle, &saved)) {
        return GT_UNTIMED_REFUSED;
    }
    bool opened = gt_anchors_open(&context->anchors, context->ops);
    if (opened && gt_config.mode == GT_MODE_PRECISE) {
        prepare_gates(context);
    }
    if (opened && fresh && !context->device->calibration) {
        gt_calibrate(&context->anchors, context->gated ? context->gates : NULL,
                     &record.calibration);
        context->device->calibration = gt_define(&record);
    }
    context->ops->leave(saved);
    return opened ? GT_TIMED : GT_UNTIMED_REFUSED;
}

struct gt_context *gt_context_adopt(void *handle, enum gt_context_kind kind,
                                    struct gt_device *device, const struct gt_event_ops *ops,
                                    bool fresh) {
    if (!gt_lock_within(&adoption_lock, ADOPTION_WAIT_NS)) {
        return NULL;
    }
    struct gt_context *context = gt_context_find(handle);
    if (!context && (context = unused_context())) {
        context->kind = kind;
        context->device = device;
        context->ops = ops;
        context->legacy_work = context->blocking_work = context->barriers = 0;
        context->submitted = context->first_pending = NULL;
        context->submitted_count = context->settled_count = 0;
        context->read_count = context->anchored_ns = 0;
        context->anchors = (struct gt_anchors){0};
        context->gated = false;
        context->has_one_queue = ops->has_one_queue && ops->has_one_queue();
        gt_single_queue_reset(&context->traffic);
        gt_mark_pool_reset(&context->pool);
        context->timing = prepare_timing(context, handle, fresh);
        context->id = gt_define(&(struct gt_record){
            GT_REC_CONTEXT, .context = {0, device->id, device->calibration, ++last_number, kind}});
        context->handle = handle;
    }
    gt_unlock(&adoption_lock);
    return context;
}

static void destroy_event(const struct gt_context *context, void **event) {
    if (*event) {
        context->ops->destroy_event(*event);
        *event = NULL;
    }
}

void gt_context_destroy_events(struct gt_context *context) {
    context->timing = GT_UNTIMED_CLOSING;
    context->settled_count = UINT64_MAX;
    for (uint32_t i = 0; i < context->pool.used; i++) {
        destroy_event(context, &context->pool.marks[i].event);
    }
    destroy_event(context, &context->anchors.base);
    destroy_event(context, &context->anchors.best);
    destroy_event(context, &context->anchors.trial);
}

uint64_t gt_context_end(struct gt_context *context) {
    uint64_t id = context->id;
    if (!atomic_exchange(&context->handle, NULL)) {
        return 0;
    }
    gt_stream_end_all(context);
    gt_retire(id);
    context->id = 0;
    return id;
}
