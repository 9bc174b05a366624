/* The state that the modules in this folder share: whether the trace has begun, whether the
 * recording window is open, and the lock under which both change.
 *
 * gt_recording_is_live and gt_window change only while a thread holds gt_recording_lock and the
 * spinlocks of all annotating threads (see gt_open_ranges_hold). So a thread that holds either that
 * lock or its own spinlock sees them unchanged. They are atomic so that hooks can read them with no
 * lock. */
#ifndef GT_PRELOAD_RECORD_STATE_H
#define GT_PRELOAD_RECORD_STATE_H

#include "preload/base/os.h"

#define GT_NEVER UINT64_MAX

/* The lock for the pending records and allocations, the list of annotating threads, the started
 * ranges, the names and the recording window. A thread that also needs a gt_thread_ranges spinlock
 * must take this lock first. */
void gt_recording_lock(void);
void gt_recording_unlock(void);

/* True once the trace has begun and the pending records have been moved into it. */
extern _Atomic bool gt_recording_is_live;

/* The recording window, which window.c maintains. Every call reads it, so it has cache lines of its
 * own. */
extern struct gt_window {
    /* When the open window will close, or GT_NEVER. It is 0 while the window is closed. */
    _Alignas(GT_CACHE_LINE_BYTES) _Atomic uint64_t open_until_ns;
    _Atomic uint64_t due_ns;    /* when it is next due to open or close, or GT_NEVER */
    _Atomic uint64_t opened_ns; /* when it last opened; 0 if it has not, or is always open */
    _Atomic bool is_over;       /* only `gtrace control` can open it again */
} gt_window;

/* Call it in the child of a fork. Returns whether a thread held the lock at the fork, in which case
 * the data that it guards may be half changed. Async-signal-safe. */
bool gt_recording_reset_after_fork(void);

#endif
