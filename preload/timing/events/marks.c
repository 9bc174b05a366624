#include "preload/timing/events/marks.h"

#include "preload/timing/events/state.h"

GT_COLD static bool create_event(struct gt_context *context, struct gt_mark *mark) {
    const struct gt_event_ops *ops = gt_event_context(context)->ops;
    int saved;
    if (ops->enter(context->handle, &saved)) {
        mark->event = ops->create_event();
        ops->leave(saved);
    }
    return mark->event;
}

struct gt_mark *gt_marks_take(struct gt_context *context, bool is_stamp,
                              enum gt_timing_status *status) {
    struct gt_mark *mark = gt_mark_pool_take(&gt_event_context(context)->pool);
    if (!mark) {
        *status = GT_UNTIMED_POOL;
        return NULL;
    }
    mark->is_stamp = is_stamp;
    mark->readings = NULL;
    if (!is_stamp && !mark->event && !create_event(context, mark)) {
        *status = GT_UNTIMED_REFUSED;
        gt_marks_give_back(context, mark);
        return NULL;
    }
    return mark;
}

static uint64_t count_in_flight(const struct gt_event_context *events) {
    uint64_t read = events->read_count;
    uint64_t submitted = events->submitted_count;
    return (submitted > read ? submitted - read : 0) + events->spent_count;
}

GT_COLD static bool rations(uint64_t in_flight, uint32_t capacity,
                            const struct gt_work_request *request) {
    /* Work that ends inside its call gives its one mark back at once. */
    if (in_flight <= capacity / 2 || request->loads_kernel || request->is_always_timed ||
        request->flags & GT_WORK_ENDS_IN_CALL) {
        return true;
    }
    return gt_sampler_rations(gt_sampler_key(request), 2 - 2 * (double)in_flight / capacity);
}

/* Like gt_marks_can_spare, for a vendor whose contexts share one limit. */
GT_COLD static bool vendor_can_spare(const struct gt_event_ops *ops,
                                     const struct gt_work_request *request) {
    uint64_t in_flight = 0;
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        if (context->handle && gt_event_context(context)->ops == ops) {
            in_flight += count_in_flight(gt_event_context(context));
        }
    }
    return in_flight < ops->most_recorded && rations(in_flight, ops->most_recorded, request);
}

bool gt_marks_can_spare(struct gt_context *context, const struct gt_work_request *request) {
    const struct gt_event_context *events = gt_event_context(context);
    if (events->ops->most_recorded) {
        return vendor_can_spare(events->ops, request);
    }
    /* Most programs never use half of the pool, and so never read the poller's cache line. */
    return GT_LOAD_RELAXED(events->pool.used) <= GT_POOL_MARKS / 2 ||
           rations(count_in_flight(events), GT_POOL_MARKS, request);
}

void gt_marks_give_back(struct gt_context *context, struct gt_mark *mark) {
    gt_mark_pool_give(&gt_event_context(context)->pool, mark);
}

bool gt_marks_record(struct gt_stream *stream, struct gt_mark *mark) {
    if (!gt_event_context(stream->context)->ops->record(mark->event, stream->handle)) {
        gt_event_context(stream->context)->record_failed = true;
        return false;
    }
    return true;
}

static size_t slot_of(const struct gt_event_context *context, const struct gt_mark *mark) {
    return ((uintptr_t)mark - (uintptr_t)context->pool.marks) / sizeof *mark;
}

/* The driver may refuse a stamp where it takes events, so the context then keeps to events. */
bool gt_marks_launch(struct gt_stream *stream, struct gt_mark *mark, struct gt_stamp_shape shape,
                     bool is_opener) {
    struct gt_event_context *context = gt_event_context(stream->context);
    if (!gt_stamps_launch(&context->stamps, slot_of(context, mark), stream->handle, shape,
                          is_opener)) {
        context->stamps.are_open = false;
        context->record_failed = true;
        return false;
    }
    return true;
}

void gt_marks_release(struct gt_context *context, const struct gt_mark *mark) {
    struct gt_event_context *events = gt_event_context(context);
    gt_stamps_release(&events->stamps, slot_of(events, mark));
}

/* A stream's state may since have gone to another context, and `ref` with it. */
bool gt_marks_is_unread(const struct gt_event_context *context, const struct gt_mark_ref *ref) {
    const struct gt_mark *mark = ref->mark;
    return mark && mark->call == ref->call && slot_of(context, mark) < GT_POOL_MARKS &&
           (ref->event || !gt_stamps_read(&context->stamps, slot_of(context, mark)));
}

bool gt_marks_is_pending(struct gt_context *context, const struct gt_mark_ref *ref) {
    const struct gt_event_context *events = gt_event_context(context);
    void *event = ref->event;
    uint64_t result;
    int saved;
    if (!gt_marks_is_unread(events, ref)) {
        return false;
    }
    /* Where a query could end a capture, only the poller may ask. */
    if (!event || events->ops->may_poll) {
        return true;
    }
    if (!events->ops->enter(context->handle, &saved)) {
        return false;
    }
    bool pending = events->ops->query(event, &result) == GT_PENDING;
    events->ops->leave(saved);
    return pending;
}

bool gt_marks_stream_is_busy(const struct gt_stream *stream) {
    const struct gt_event_ops *ops = gt_event_context(stream->context)->ops;
    int saved;
    if (!ops->is_busy || !ops->enter(stream->context->handle, &saved)) {
        return false;
    }
    bool busy = ops->is_busy(stream->handle);
    ops->leave(saved);
    return busy;
}

void gt_marks_submit(struct gt_stream *stream, struct gt_mark *mark, enum gt_mark_role role,
                     uint64_t call) {
    struct gt_event_context *events = gt_event_context(stream->context);
    mark->role = role;
    GT_STORE_RELAXED(mark->call, call);
    mark->stream = stream->id;
    mark->stream_handle = stream->handle;
    events->submitted_count++;
    mark->next = events->submitted;
    while (!atomic_compare_exchange_weak(&events->submitted, &mark->next, mark)) {
    }
}
