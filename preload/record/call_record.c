#include "preload/record/call_record.h"

#include <errno.h>

#include "preload/base/config.h"
#include "preload/record/pending_allocations.h"
#include "preload/record/window.h"
#include "preload/stack/stacks.h"

static _Atomic uint64_t last_call;

bool gt_call_record_open(struct gt_call_record *call) {
    if (!(call->thread = gt_thread_current())) {
        return false;
    }
    call->lost = call->muted = false;
    call->count = 1;
    return true;
}

/* Opens or closes the recording window if that is due. If the window is closed, it sets
 * `call->muted` and returns true. */
GT_COLD static bool mute_unless_open(struct gt_call_record *call) {
    const struct gt_rec_call *first = &call->records[0].call;
    call->muted = !gt_window_poll(call->start_ns);
    if (call->muted) {
        gt_queue_open_muted_call(call->thread->queue,
                                 (struct gt_rec_open_call){.id = call->id,
                                                           .thread = first->thread,
                                                           .function = first->function,
                                                           .start_ns = call->start_ns,
                                                           .origin = first->origin});
    }
    return call->muted;
}

void gt_call_record_announce(struct gt_call_record *call, uint64_t function, uint64_t origin) {
    call->id = atomic_fetch_add_explicit(&last_call, 1, memory_order_relaxed) + 1;
    call->start_ns = gt_now_ns();
    call->records[0].type = GT_REC_CALL;
    call->records[0].call = (struct gt_rec_call){
        .id = call->id, .thread = call->thread->id, .function = function, .origin = origin};
    if (call->start_ns >= GT_LOAD_RELAXED(gt_window.open_until_ns) && mute_unless_open(call)) {
        return;
    }
    gt_buffer_open_call(call->thread->queue->buffer,
                        &(struct gt_rec_open_call){.id = call->id,
                                                   .thread = call->thread->id,
                                                   .function = function,
                                                   .start_ns = call->start_ns,
                                                   .origin = origin});
}

void gt_call_record_set_origin(struct gt_call_record *call, uint64_t origin) {
    call->records[0].call.origin = origin;
    call->thread->queue->buffer->open_origin = origin;
}

GT_COLD void gt_call_record_add_stack(struct gt_call_record *call) {
    struct gt_rec_call *first = &call->records[0].call;
    if (gt_config.backtrace != GT_BACKTRACE_NONE && !call->muted && !first->stack) {
        first->stack = gt_stacks_take();
    }
}

void gt_call_record_stop(struct gt_call_record *call) {
    call->saved_errno = errno;
    call->end_ns = gt_now_ns();
    call->records[0].call.start_ns = call->start_ns;
    call->records[0].call.duration_ns = call->end_ns - call->start_ns;
}

void gt_call_record_set_result(struct gt_call_record *call, uint64_t result) {
    call->records[0].call.result = result;
}

/* A muted call that the trace shows as open gets a CALL record, so that it does not look like a
 * hang for ever. That has only the time since recording was resumed. */
GT_COLD static void put_muted_records(struct gt_call_record *call) {
    struct gt_queue *queue = call->thread->queue;
    if (gt_queue_close_muted_call(queue)) {
        struct gt_record record = call->records[0];
        uint64_t opened_ns = gt_window.opened_ns;
        record.call.start_ns = opened_ns < call->end_ns ? opened_ns : call->end_ns;
        record.call.duration_ns = call->end_ns - record.call.start_ns;
        queue->buffer->lost += !gt_queue_put(queue, call->end_ns, &record, 1);
    }
    gt_pending_allocations_add(call->records, call->count, call->start_ns, call->end_ns);
}

static void put_records(struct gt_call_record *call) {
    struct gt_queue *queue = call->thread->queue;
    if (call->muted) {
        put_muted_records(call);
    } else if (!call->lost && !gt_queue_put(queue, call->end_ns, call->records, call->count)) {
        call->lost = true;
        queue->buffer->lost++;
    }
    call->count = 0;
}

struct gt_record *gt_call_record_add(struct gt_call_record *call, enum gt_record_type type) {
    if (call->count == GT_RECORDS_PER_CALL) {
        put_records(call);
    }
    struct gt_record *record = &call->records[call->count++];
    record->type = type;
    return record;
}

bool gt_call_record_commit(struct gt_call_record *call) {
    put_records(call);
    gt_buffer_close_call(call->thread->queue->buffer);
    return !call->lost;
}

GT_COLD static void commit_launch_unpacked(struct gt_call_record *call, struct gt_rec_work work,
                                           const struct gt_rec_launch *launch) {
    gt_call_record_add(call, GT_REC_WORK)->work = work;
    struct gt_record *record = gt_call_record_add(call, GT_REC_LAUNCH);
    record->launch = *launch;
    record->launch.call = call->id;
    gt_call_record_commit(call);
}

void gt_call_record_commit_launch(struct gt_call_record *call, struct gt_rec_work work,
                                  const struct gt_rec_launch *launch) {
    struct gt_queue *queue = call->thread->queue;
    if (!call->muted &&
        gt_queue_try_put_launch(queue, call->end_ns, &call->records[0].call, &work, launch)) {
        gt_buffer_close_call(queue->buffer);
    } else {
        commit_launch_unpacked(call, work, launch);
    }
}
