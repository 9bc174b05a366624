/* A launch and its end mark are two driver calls, and another thread's launch on the same stream
 * must not come between them. This per-stream lock sees to that. A waiter takes the lock over after
 * 20 ms, because the holder's call may be blocked on work that the waiter has yet to queue. */
#ifndef GT_PRELOAD_TIMING_COMMON_STREAM_LOCK_H
#define GT_PRELOAD_TIMING_COMMON_STREAM_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct gt_stream_lock {
    _Atomic uint64_t holder; /* the id of the call that holds it, or 0 */
};

/* Returns whether the call got the lock. Never waits. */
bool gt_stream_lock_try(struct gt_stream_lock *lock, uint64_t call);

/* Returns whether the call had to wait. */
bool gt_stream_lock_acquire(struct gt_stream_lock *lock, uint64_t call);

/* Does nothing if the call has already released the lock, or if it was taken over. */
void gt_stream_lock_release(struct gt_stream_lock *lock, uint64_t call);

#endif
