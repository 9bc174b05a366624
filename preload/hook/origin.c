#include "preload/hook/origin.h"

#include <errno.h>

#include "preload/base/config.h"
#include "preload/python/definitions.h"
#include "preload/python/interpreter.h"
#include "preload/python/stacks.h"
#include "preload/record/state.h"
#include "preload/torch/backward.h"
#include "preload/torch/operator_symbols.h"
#include "preload/torch/operators.h"

enum {
    /* Programs make these calls in great numbers, and no report asks from where. */
    KINDS_WITHOUT_ORIGIN = 1 << GT_CALL_OTHER | 1 << GT_CALL_QUERY | 1 << GT_CALL_SIGNAL,
};

/* Returns the id of the calling thread's origin, or 0 if it has none. */
static uint64_t current_origin(struct gt_thread *thread) {
    struct gt_rec_origin origin = {.python = gt_python_stack()};
    if (gt_torch_has_operators()) {
        int saved_errno = errno;
        origin.torch_operator = gt_torch_operator(thread, gt_torch_add_backward(&origin));
        errno = saved_errno;
    }
    return gt_origin_id(&origin);
}

GT_COLD void gt_origin_add(struct gt_call_record *call) {
    if (gt_config.tracks_python && !call->muted && !call->records[0].call.origin) {
        gt_call_record_set_origin(call, current_origin(call->thread));
    }
}

/* It is not inlined, so that a program without Python does not pay for its registers. */
__attribute__((noinline)) GT_HOT static void
announce_with_origin(struct gt_call_record *call, enum gt_call_kind kind, uint64_t function) {
    bool is_wanted = !(KINDS_WITHOUT_ORIGIN >> kind & 1) ||
                     GT_LOAD_RELAXED(gt_config.backtrace) == GT_BACKTRACE_ALL;
    /* Outside the recording window only allocations are kept, for the next window. The origin is
     * taken before the call's start time, so that it does not count as the call's. */
    bool is_kept = GT_LOAD_RELAXED(gt_window.open_until_ns) || kind == GT_CALL_ALLOC;
    gt_call_record_announce(call, function,
                            is_wanted && is_kept ? current_origin(call->thread) : 0);
    if (is_wanted && !is_kept && !call->muted) {
        gt_origin_add(call); /* the window opened with this call */
    }
}

void gt_origin_announce(struct gt_call_record *call, enum gt_call_kind kind, uint64_t function) {
    if (GT_LOAD_RELAXED(gt_config.tracks_python) &&
        (!gt_python_is_absent() || gt_torch_has_operators())) {
        announce_with_origin(call, kind, function);
    } else {
        gt_call_record_announce(call, function, 0);
    }
}

uint64_t gt_origin_current(struct gt_thread *thread) {
    return gt_config.tracks_python ? current_origin(thread) : 0;
}
