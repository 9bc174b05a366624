#include "preload/timing/events/marks.h"

struct gt_mark *gt_marks_take(struct gt_context *context, enum gt_timing_status *timing) {
    struct gt_mark *mark = gt_mark_pool_take(&context->pool);
    int saved;
    if (mark && !mark->event && context->ops->enter(context->handle, &saved)) {
        mark->event = context->ops->create_event();
        context->ops->leave(saved);
    }
    if (mark && mark->event) {
        return mark;
    }
    *timing = mark ? GT_UNTIMED_REFUSED : GT_UNTIMED_POOL;
    if (mark) {
        gt_mark_pool_give(&context->pool, mark);
    }
    return NULL;
}

bool gt_marks_record(struct gt_stream *stream, struct gt_mark *mark) {
    if (!stream->context->ops->record(mark->event, stream->handle)) {
        stream->context->refused = true;
        return false;
    }
    return true;
}

void gt_marks_submit(struct gt_stream *stream, struct gt_mark *mark, enum gt_mark_role role,
                     uint64_t call) {
    struct gt_context *context = stream->context;
    mark->role = role;
    GT_STORE_RELAXED(mark->call, call);
    mark->stream = stream->id;
    context->submitted_count++;
    mark->next = context->submitted;
    while (!atomic_compare_exchange_weak(&context->submitted, &mark->next, mark)) {
    }
}
