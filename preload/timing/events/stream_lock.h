/* A launch and its event are two calls, and another thread's launch on the same stream must not
 * come between them. This is no lock: the holder's call may be waiting for the other thread's work,
 * so a turn that lasts too long is taken away. */
#ifndef GT_PRELOAD_TIMING_EVENTS_STREAM_LOCK_H
#define GT_PRELOAD_TIMING_EVENTS_STREAM_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct gt_stream_lock {
    _Atomic uint64_t call; /* that has it, or 0 */
};

bool gt_stream_lock_try(struct gt_stream_lock *turn, uint64_t call);

/* Returns whether it had to wait. */
bool gt_stream_lock_acquire(struct gt_stream_lock *turn, uint64_t call);
void gt_stream_lock_release(struct gt_stream_lock *turn, uint64_t call);

#endif
