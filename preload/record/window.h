/* When the trace takes calls and annotations: always, unless a delay, a duration or a capture range
 * was asked for. No timer runs. The first call after a change was due makes it, dated as it was
 * due, and until then there was nothing to record differently. */
#ifndef GT_PRELOAD_RECORD_WINDOW_H
#define GT_PRELOAD_RECORD_WINDOW_H

#include "preload/record/open_ranges.h"
#include "preload/record/state.h"

/* At load, after the settings. */
void gt_window_prepare(void);

/* Makes the changes that are due, and returns whether it is open at that time. */
bool gt_window_poll(uint64_t now_ns);

/* Whether the capture range is one that has this push's or start's name. */
bool gt_window_awaits(const struct gt_annotation *annotation);

/* With the journal's lock. The first returns false if no capture range can begin now. */
bool gt_window_begin_range(void);
void gt_window_end_range(void);

/* With the journal's lock, before the trace has begun. */
void gt_window_make_room(void);

/* As the trace begins. */
void gt_window_go_live(void);

/* At the end: what to tell a user whose window never opened, or NULL. */
const char *gt_window_complaint(void);

/* In the child of a fork, whose trace will have to state the window anew. Async-signal-safe. */
void gt_window_reset_after_fork(void);

#endif
