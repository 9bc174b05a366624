/* The recording window: the part of the run in which calls and annotations are recorded. It is the
 * whole run, unless the user asked for a delay, a duration or a capture range.
 *
 * No timer opens or closes the window. The first call or annotation after a change became due makes
 * the change, and dates it at the time when it was due. Nothing was there to record in between. */
#ifndef GT_PRELOAD_RECORD_WINDOW_H
#define GT_PRELOAD_RECORD_WINDOW_H

#include "preload/record/open_ranges.h"
#include "preload/record/state.h"

/* Call it at load, after gt_config_prepare. */
void gt_window_prepare(void);

/* Opens or closes the window if that is due, and returns whether it is open at `now_ns`. It may
 * take gt_recording_lock and every annotating thread's spinlock, so the caller must hold none of
 * them. */
bool gt_window_poll(uint64_t now_ns);

/* Returns whether this push or start has the name and domain that begin a capture range. */
bool gt_window_awaits(const struct gt_annotation *annotation);

/* These two begin and end a capture range. The first returns false if none can begin at this time.
 * They need gt_recording_lock, and the caller must not hold its own spinlock. */
bool gt_window_begin_range(void);
void gt_window_end_range(void);

/* If the pending records are over their limit, or were dropped by a fork, replaces them with the
 * window's state and the open ranges. It needs the same locking as gt_window_begin_range. */
void gt_window_make_room(void);

/* Call it as the trace begins, to record the pending records and names. It takes
 * gt_recording_lock. */
void gt_window_go_live(void);

/* Call it at exit. If the window never opened, returns the reason to give the user, and otherwise
 * NULL. */
const char *gt_window_complaint(void);

/* Call it in the child of a fork, whose own trace will need the window's state recorded again.
 * Async-signal-safe. */
void gt_window_reset_after_fork(void);

#endif
