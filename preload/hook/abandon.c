#include "preload/hook/abandon.h"

#include <errno.h>
#include <unwind.h>

#include "preload/hook/replay.h"

enum {
    UNKNOWN_ERROR = 999 /* in both CUDA and HIP */
};

uint64_t gt_abandoned_result(void) {
    static _Atomic uint64_t id;
    return gt_define_once(
        &id, &(struct gt_record){GT_REC_RESULT, .result = {.code = UNKNOWN_ERROR,
                                                           .meaning = GT_MEANS_ANSWER,
                                                           .name = gt_text_of("abandoned")}});
}

/* The real function succeeded, and the thread left one of gtrace's own steps after it. Most likely
 * that is the recording of an end mark, which blocks while the stream's queue is full. A launch can
 * still be recorded, without its time. */
static void finish_returned(struct gt_hook_call *c) {
    if (!c->result && c->entry->kind == GT_CALL_LAUNCH && c->timer.work.stream &&
        !c->timer.work.is_queued && c->launch.kernel && c->record.count == 1) {
        c->timer.work.status = GT_UNTIMED_REFUSED;
        gt_call_record_commit_launch(&c->record, gt_timer_queued(&c->timer, &c->record, 1),
                                     &c->launch);
    } else {
        c->timer.work.is_queued = !c->result; /* a shadow graph's stamps will still arrive */
        c->record.count = 0;                  /* its last record may be half written */
        c->record.lost = true;
        gt_call_record_commit(&c->record);
        gt_queue_count_loss();
    }
}

static void finish_records(struct gt_hook_call *c) {
    if (c->stage == GT_STAGE_RETURNED) {
        finish_returned(c);
    } else {
        gt_call_record_stop(&c->record);
        gt_call_record_set_result(&c->record, gt_abandoned_result());
        gt_call_record_commit(&c->record);
    }
    if (c->timer.work.stream) {
        gt_timer_end(&c->timer, &c->record);
    }
}

GT_COLD void gt_abandon_call(void *call) {
    struct gt_hook_call *c = call;
    int saved_errno = errno;
    enum gt_hook_stage stage = c->stage;
    gt_reentry_depth = c->outer_depth + 1;
    /* Only a call that is not nested takes locks. They go first, since the steps below take some.
     */
    if (!c->outer_depth) {
        gt_unlock_all();
        c->locked = NULL;
    }
    if (stage != GT_STAGE_LEAVING) {
        c->result = stage == GT_STAGE_RETURNED ? c->result : UNKNOWN_ERROR;
        if (c->claim == GT_CLAIM_ALONE) {
            gt_replay_end(c);
        }
        if (stage != GT_STAGE_ENTERING) {
            finish_records(c);
        }
        if (c->finally) {
            c->finally(c);
        }
    }
    gt_replay_leave(c);
    /* A library of coroutines may jump back in. The hook then only returns. */
    c->recording = false;
    c->finally = NULL;
    c->stage = GT_STAGE_LEAVING;
    gt_reentry_depth = c->outer_depth;
    errno = saved_errno;
}

_Unwind_Reason_Code gt_abandon_personality(int version, _Unwind_Action actions);

/* The frame that is being unwound holds the innermost call. Pushing a handler shows where the
 * thread's list of handlers begins. */
__attribute__((used)) _Unwind_Reason_Code gt_abandon_personality(int version,
                                                                 _Unwind_Action actions) {
    struct _pthread_cleanup_buffer probe;
    (void)version;
    if (actions & _UA_CLEANUP_PHASE) {
        gt_cleanup_push(&probe, NULL, NULL);
        gt_cleanup_pop(&probe, 0);
        struct _pthread_cleanup_buffer *buffer = probe.__prev;
        while (buffer && buffer->__routine != gt_abandon_call) {
            buffer = buffer->__prev;
        }
        if (buffer) {
            gt_cleanup_pop(buffer, 1);
        }
    }
    return _URC_CONTINUE_UNWIND;
}
