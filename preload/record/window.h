/* The recording window: the part of the run in which calls and annotations are recorded. It is the
 * whole run, unless the user asked for a delay, a duration or a capture range, which make up its
 * *schedule*, or has paused it.
 *
 * No timer opens or closes the window. Instead, the first call or annotation after the due time
 * does so, and records the change with that due time. The result is the same, because no call or
 * annotation came in between. */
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

/* Returns whether the user asked for a delay, a duration or a capture range. */
bool gt_window_has_schedule(void);

/* Opens or closes the window now, or leaves that to the schedule, which runs on in any case. With
 * `restarts_schedule`, the delay ends, and the duration and the capture ranges count from now. It
 * locks as gt_window_poll does, and may wait for the writer. */
void gt_window_switch(enum gt_recording recording, bool restarts_schedule);

/* Returns whether this push or start has the name and domain that begin a capture range. */
bool gt_window_awaits(const struct gt_annotation *annotation);

/* Begins a capture range, and opens the window. Returns false if one is already in progress, the
 * delay has not passed, or the window has closed for good. Needs gt_recording_lock, and the caller
 * must not hold its gt_thread_ranges spinlock. */
bool gt_window_begin_range(void);

/* Ends the capture range and closes the window, unless the user asked for its end to be ignored. It
 * needs the same locking as gt_window_begin_range. */
void gt_window_end_range(void);

/* If the pending records are over their memory limit, or were dropped by a fork, this replaces them
 * with records of only the window's state and the open ranges. It needs the same locking as
 * gt_window_begin_range. */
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
