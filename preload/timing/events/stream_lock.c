#include "preload/timing/events/stream_lock.h"

#include <sched.h>

#include "preload/base/os.h"

#define YIELDING_NS (200 * GT_US)
#define NAP_NS (20 * GT_US)
/* Longer than the scheduler keeps a runnable holder off its processor. */
#define LONGEST_WAIT_NS (20 * GT_MS)

bool gt_stream_lock_try(struct gt_stream_lock *turn, uint64_t call) {
    uint64_t nobody = 0;
    return !GT_LOAD_RELAXED(turn->call) &&
           atomic_compare_exchange_strong(&turn->call, &nobody, call);
}

bool gt_stream_lock_acquire(struct gt_stream_lock *turn, uint64_t call) {
    if (gt_stream_lock_try(turn, call)) {
        return false;
    }
    for (uint64_t began_ns = gt_now_ns(); !gt_stream_lock_try(turn, call);) {
        uint64_t waited_ns = gt_now_ns() - began_ns;
        if (waited_ns > LONGEST_WAIT_NS) {
            turn->call = call;
            break;
        }
        if (waited_ns < YIELDING_NS) {
            sched_yield();
        } else {
            gt_sleep_ns(NAP_NS);
        }
    }
    return true;
}

void gt_stream_lock_release(struct gt_stream_lock *turn, uint64_t call) {
    atomic_compare_exchange_strong(&turn->call, &call, 0);
}
