/* The state that the modules of this folder share, and its lock. */
#ifndef GT_PRELOAD_RECORD_STATE_H
#define GT_PRELOAD_RECORD_STATE_H

#include "preload/base/os.h"

#define GT_NEVER UINT64_MAX

/* Guards the pending records and allocations, the annotators' list, started ranges, names and the
 * window. It comes before an annotator's latch. */
void gt_recording_lock(void);
void gt_recording_unlock(void);

/* Whether the trace has begun. It changes only while the annotators are held. */
extern _Atomic bool gt_recording_is_live;

/* These change only while the annotators are held. */
extern struct gt_window {
    _Alignas(GT_CACHE_LINE_BYTES) _Atomic uint64_t open_until_ns; /* 0 while it is closed */
    _Atomic uint64_t due_ns;                                      /* of the next change */
    _Atomic uint64_t opened_ns; /* 0 if it never has, or need not */
    _Atomic bool is_over;       /* it will not open again */
} gt_window;

/* In the child of a fork. Returns whether a thread had the lock, so that what it guards may be
 * half changed. Async-signal-safe. */
bool gt_recording_reset_after_fork(void);

#endif
