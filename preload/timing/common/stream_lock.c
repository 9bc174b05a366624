#include "preload/timing/common/stream_lock.h"

#include <sched.h>

#include "preload/base/os.h"

/* A waiter yields the processor for this long, and after that sleeps between its attempts. */
#define YIELD_NS (200 * GT_US)
#define SLEEP_NS (20 * GT_US)
/* How long a waiter waits before it takes the lock over. This is longer than the scheduler normally
 * leaves a runnable holder without a processor. */
#define TAKE_OVER_NS (20 * GT_MS)

bool gt_stream_lock_try(struct gt_stream_lock *lock, uint64_t call) {
    uint64_t nobody = 0;
    return !GT_LOAD_RELAXED(lock->holder) &&
           atomic_compare_exchange_strong(&lock->holder, &nobody, call);
}

bool gt_stream_lock_acquire(struct gt_stream_lock *lock, uint64_t call) {
    if (gt_stream_lock_try(lock, call)) {
        return false;
    }
    for (uint64_t began_ns = gt_now_ns(); !gt_stream_lock_try(lock, call);) {
        uint64_t waited_ns = gt_now_ns() - began_ns;
        if (waited_ns > TAKE_OVER_NS) {
            lock->holder = call;
            break;
        }
        if (waited_ns < YIELD_NS) {
            sched_yield();
        } else {
            gt_sleep_ns(SLEEP_NS);
        }
    }
    return true;
}

void gt_stream_lock_release(struct gt_stream_lock *lock, uint64_t call) {
    atomic_compare_exchange_strong(&lock->holder, &call, 0);
}
