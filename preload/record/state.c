#include "preload/record/state.h"

_Atomic bool gt_recording_is_live;
struct gt_window gt_window = {.open_until_ns = GT_NEVER, .due_ns = GT_NEVER};

static struct gt_lock lock;
static _Atomic bool is_locked; /* lets the child of a fork tell whether `lock` was held */

void gt_recording_lock(void) {
    gt_lock(&lock);
    GT_STORE_RELAXED(is_locked, true);
}

void gt_recording_unlock(void) {
    atomic_store_explicit(&is_locked, false, memory_order_release);
    gt_unlock(&lock);
}

bool gt_recording_reset_after_fork(void) {
    lock = (struct gt_lock){0};
    gt_recording_is_live = false;
    return atomic_exchange(&is_locked, false);
}
