#include "preload/cuda/call.h"

#include <errno.h>

#include "preload/core/lifecycle.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/naming.h"
#include "preload/cuda/start.h"
#include "preload/cuda/streams.h"

void *gt_cu_enter(struct gt_cu_call *c, struct gt_cu_entry *entry, enum gt_cu_route route,
                  const void *frame) {
    c->scope.saved_errno = errno;
    c->entry = entry;
    c->early_init_ns = 0;
    gt_depth++;
    void *real = gt_cu_target(entry, route);
    enum gt_phase phase = gt_phase;
    c->recording =
        real && gt_depth == 1 &&
        (phase == GT_PHASE_RECORDING || (phase == GT_PHASE_DORMANT && gt_cu_start_if_running(c))) &&
        gt_scope_open(&c->scope);
    if (c->recording) {
        c->work = GT_CU_NO_WORK;
        c->timer.stream = NULL;
        c->held = NULL;
        c->held_count = 0;
        c->locked = NULL;
        gt_scope_announce(&c->scope, gt_cu_function_id(entry, frame));
    }
    return real;
}

void gt_cu_forward(struct gt_cu_call *c) {
    /* Only an event or a drain since the first stamp takes long enough to matter. */
    if (c->recording &&
        (c->held || c->locked ||
         (c->timer.stream && (c->timer.start || (c->work_flags & GT_WORK_ENDS_IN_CALL))))) {
        c->scope.start_ns = gt_now_ns();
    }
    errno = c->scope.saved_errno;
}

void gt_cu_queue(struct gt_cu_call *c, CUstream stream, uint64_t flags, uint64_t operations) {
    struct gt_stream *known = operations ? gt_cu_stream_known(c, stream) : NULL;
    if (!operations || (known && gt_cu_stream_is_captured(known))) {
        return;
    }
    c->work = known ? GT_CU_WORK_ON_KNOWN_STREAM : GT_CU_WORK_ON_NEW_STREAM;
    c->stream = stream;
    c->work_flags = flags;
    c->operations = operations;
    if (known) {
        gt_timer_begin(&c->timer, known, flags, false);
    }
}

static void add_work(struct gt_cu_call *c) {
    if (c->work == GT_CU_WORK_ON_NEW_STREAM) {
        struct gt_stream *stream = gt_cu_stream_valid(c, c->stream);
        if (!stream) {
            gt_scope_add(&c->scope, GT_REC_WORK)->work = (struct gt_rec_work){
                c->scope.id, 0, c->operations, GT_UNTIMED_REFUSED, c->work_flags, 0};
            return;
        }
        if (gt_cu_stream_is_captured(stream)) {
            c->work = GT_CU_NO_WORK;
            return;
        }
        gt_timer_begin(&c->timer, stream, c->work_flags, true);
    }
    gt_timer_queued(&c->timer, &c->scope, c->operations);
}

bool gt_cu_returned(struct gt_cu_call *c, CUresult result) {
    c->result = result;
    if (!c->recording) {
        c->scope.saved_errno = errno;
        if (c->early_init_ns) {
            gt_cu_start_note_init(c);
        }
        return false;
    }
    gt_scope_stop(&c->scope);
    if (result != CUDA_SUCCESS) {
        gt_scope_set_result(&c->scope, gt_cu_result_id(result));
    } else if (c->work != GT_CU_NO_WORK) {
        add_work(c);
    }
    return result == CUDA_SUCCESS;
}

CUresult gt_cu_leave(struct gt_cu_call *c) {
    if (c->recording) {
        gt_scope_commit(&c->scope);
        if (c->timer.stream) {
            gt_timer_end(&c->timer, &c->scope);
        }
        if (c->held || c->locked) {
            gt_cu_release_held(c);
        }
    }
    gt_depth--;
    errno = c->scope.saved_errno;
    return c->result;
}

struct gt_record *gt_cu_add_operation(struct gt_cu_call *c, enum gt_record_type type) {
    return c->work == GT_CU_NO_WORK ? NULL : gt_scope_add(&c->scope, type);
}

struct gt_stream *gt_cu_live_stream(struct gt_cu_call *c, CUstream stream) {
    struct gt_stream *valid = gt_cu_stream_valid(c, stream);
    return valid && !gt_cu_stream_is_captured(valid) ? valid : NULL;
}

void gt_cu_add_wait(struct gt_cu_call *c, CUstream stream, enum gt_wait_kind kind,
                    uint64_t handle) {
    struct gt_stream *live = gt_cu_live_stream(c, stream);
    if (live) {
        gt_timer_note_other(live, true);
        gt_scope_add(&c->scope, GT_REC_WAIT)->wait =
            (struct gt_rec_wait){c->scope.id, live->id, kind, handle};
    }
}

void gt_cu_add_life(struct gt_cu_call *c, enum gt_object object, bool ended, const void *handle,
                    uint64_t definition) {
    gt_scope_add(&c->scope, GT_REC_LIFE)->life =
        (struct gt_rec_life){c->scope.id, object, ended, (uintptr_t)handle, definition};
}
