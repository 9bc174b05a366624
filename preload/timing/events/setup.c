#include "preload/timing/events/setup.h"

#include <stdlib.h>

#include "preload/base/config.h"
#include "preload/base/log.h"
#include "preload/timing/events/calibrate.h"
#include "preload/timing/events/poller.h"
#include "preload/timing/events/queue_room.h"
#include "preload/timing/events/state.h"

enum {
    FIRST_ANCHOR_ATTEMPTS = 8
};

/* Allocates a zeroed gt_event_context that is aligned to a cache line. It aligns the result of
 * calloc by hand. With aligned_alloc and memset, the large pool would take memory before it is
 * used. With mmap, a leak checker could not see the pointers in it. */
static struct gt_event_context *allocate_context(void) {
    char *memory = calloc(1, sizeof(struct gt_event_context) + GT_CACHE_LINE_BYTES);
    size_t padding = -(uintptr_t)memory % GT_CACHE_LINE_BYTES;
    return memory ? (void *)(memory + padding) : NULL;
}

/* Sets up gates, or warns once that they cannot be used. They cannot if launches block, as with
 * CUDA_LAUNCH_BLOCKING=1: a launch would wait for its gate, which is opened only after the launch
 * returns. */
static void prepare_gates(struct gt_event_context *events) {
    static bool has_warned;
    bool launches_block = events->ops->launches_block && events->ops->launches_block();
    events->uses_gates = !launches_block && gt_gates_prepare(&events->gates, events->ops);
    if (!events->uses_gates && !has_warned) {
        has_warned = true;
        gt_log("precise timing is not possible %s; timing as with --timing=all",
               launches_block ? "while launches block" : "with this driver");
    }
}

/* Later anchors may all be delayed by the program's work, so try for an exact one now. */
static void anchor_stamps(struct gt_event_context *events) {
    struct gt_rec_anchor *best = &events->first_stamp_anchor;
    for (int i = 0;
         i < FIRST_ANCHOR_ATTEMPTS && (!best->host_ns || best->width_ns > GT_EXACT_STAMP_ANCHOR_NS);
         i++) {
        struct gt_rec_anchor anchor = {0};
        if (gt_stamps_take_anchor(&events->stamps, &anchor) &&
            (!best->host_ns || anchor.width_ns < best->width_ns)) {
            *best = anchor;
            best->gpu_ns = gt_stamps_for_trace(&events->stamps, anchor.gpu_ns);
        }
    }
}

static enum gt_timing_status start_timing(struct gt_context_timing *context, void *handle,
                                          bool is_fresh) {
    struct gt_event_context *events = context->events;
    struct gt_device *device = context->context.device;
    int saved;
    if (!gt_poller_start()) {
        return GT_UNTIMED_CLOSING;
    }
    if (!events->ops->enter(handle, &saved)) {
        return GT_UNTIMED_REFUSED;
    }
    bool has_anchors = gt_anchors_open(&events->anchors, events->ops);
    if (has_anchors && gt_config.started_mode == GT_MODE_PRECISE) {
        prepare_gates(events);
    }
    /* Loading the stamps' kernels waits for all work in the context, and a green context shares
     * its primary context's work. */
    bool has_stamps =
        has_anchors && is_fresh && context->context.kind != GT_CONTEXT_GREEN &&
        gt_stamps_open(&events->stamps, events->ops, GT_POOL_MARKS + GT_CALIBRATION_MARKS);
    if (has_anchors && is_fresh && !device->calibration) {
        struct gt_record record = {.type = GT_REC_CALIBRATION};
        gt_calibrate(&events->anchors, events->uses_gates ? events->gates : NULL,
                     has_stamps ? &events->stamps : NULL, &record.calibration);
        device->calibration = gt_define(&record);
    }
    /* The poller's first anchor comes some milliseconds after the first work. With this one before
     * that work, the clocks' drift is known for it too. */
    uint64_t result;
    if (has_anchors && is_fresh &&
        gt_anchors_take(&events->anchors, &events->first_anchor, &result) != GT_DONE) {
        events->first_anchor.host_ns = 0;
    }
    events->sharing_score =
        has_anchors && is_fresh && events->anchors.met_other_process ? GT_SHARED_GPU_SCORE + 1 : 0;
    if (has_stamps) {
        anchor_stamps(events);
    }
    events->ops->leave(saved);
    return has_anchors ? GT_TIMED : GT_UNTIMED_REFUSED;
}

bool gt_events_add_context(struct gt_context_timing *context, void *handle,
                           const struct gt_event_ops *ops, bool is_fresh) {
    if (!context->events && !(context->events = allocate_context())) {
        return false;
    }
    struct gt_event_context *events = context->events;
    events->ops = ops;
    events->uses_gates = false;
    events->submitted = events->first_pending = events->spent = NULL;
    events->submitted_count = events->settled_count = events->spent_count = 0;
    events->read_count = events->anchored_ns = events->first_anchor.host_ns = 0;
    events->first_stamp_anchor.host_ns = 0;
    events->newest_stamp_ns = events->newest_stamp_anchor_ns = 0;
    bool is_off = gt_config.started_mode == GT_MODE_OFF; /* then no back end doubles its queues */
    events->has_full_room = !is_off && (!ops->has_doubled_queues || ops->has_doubled_queues());
    events->shares_queues_until_ns = 0;
    events->busy_indexes = 0;
    events->anchors = (struct gt_anchors){0};
    gt_stamps_reset(&events->stamps);
    gt_mark_pool_reset(&events->pool);
    context->status = is_off ? GT_UNTIMED_OFF : start_timing(context, handle, is_fresh);
    return true;
}

void gt_events_start_late(struct gt_context_timing *context) {
    enum gt_timing_status off = GT_UNTIMED_OFF;
    enum gt_timing_status status = start_timing(context, context->context.handle, false);
    atomic_compare_exchange_strong(&context->status, &off, status);
}

static void destroy_event(const struct gt_event_ops *ops, void **event) {
    if (*event) {
        ops->destroy_event(*event);
        *event = NULL;
    }
}

void gt_events_destroy_all(struct gt_context_timing *context) {
    struct gt_event_context *events = context->events;
    events->settled_count = GT_ALL_SETTLED;
    for (uint32_t i = 0; i < events->pool.used; i++) {
        destroy_event(events->ops, &events->pool.marks[i].event);
    }
    destroy_event(events->ops, &events->anchors.base);
    destroy_event(events->ops, &events->anchors.best);
    destroy_event(events->ops, &events->anchors.trial);
}

bool gt_events_add_stream(struct gt_stream_timing *stream) {
    if (!stream->events && !(stream->events = calloc(1, sizeof *stream->events))) {
        return false;
    }
    stream->events->open_call = stream->events->last_work_ns = 0;
    stream->events->last_kernel = NULL;
    stream->events->overlap_queries = 0;
    stream->events->busy_credit = 0;
    stream->events->last_was_graph = false;
    gt_queue_room_reset(&stream->events->room);
    stream->events->last_mark.mark = stream->events->earlier_mark.mark = NULL;
    stream->events->checkpoint.mark = NULL;
    stream->events->backed_up = false;
    stream->events->unflushed = 0;
    return true;
}
