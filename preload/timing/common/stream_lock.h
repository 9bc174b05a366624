/* A lock for each stream. A launch and its end mark are two driver calls, and the lock keeps
 * another thread's launch on the same stream from coming between them. A waiter takes the lock over
 * after 20 ms, because the holder's call may be blocked on work that the waiter has yet to
 * queue. */
#ifndef GT_PRELOAD_TIMING_COMMON_STREAM_LOCK_H
#define GT_PRELOAD_TIMING_COMMON_STREAM_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct gt_stream_lock {
    _Atomic uint64_t holder; /* the id of the call that holds it, or 0 */
};

/* Takes the lock for the call with this id if it is free, and returns whether it did. Never
 * waits. */
bool gt_stream_lock_try(struct gt_stream_lock *lock, uint64_t call);

/* Takes the lock for the call with this id, and takes it over from its holder after the timeout.
 * Returns whether the call had to wait. */
bool gt_stream_lock_acquire(struct gt_stream_lock *lock, uint64_t call);

/* Releases the lock if the call with this id holds it. The call may have released it already, or
 * lost it to a waiter. */
void gt_stream_lock_release(struct gt_stream_lock *lock, uint64_t call);

#endif
