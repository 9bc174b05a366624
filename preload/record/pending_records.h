/* Handles the records that cannot go to their own thread's buffer. Before the trace begins, all
 * records wait here, in a list in memory. Afterwards, a buffer that all threads share takes two
 * kinds: the records that are made when the recording window opens or closes, and those of
 * allocations outside the window.
 *
 * Every function here needs gt_recording_lock, except gt_pending_records_reset_after_fork. */
#ifndef GT_PRELOAD_RECORD_PENDING_RECORDS_H
#define GT_PRELOAD_RECORD_PENDING_RECORDS_H

#include "preload/record/open_ranges.h"
#include "preload/record/state.h"

/* Queues the record if the trace has begun, and otherwise keeps it until then. The record must have
 * no texts, because they would not be copied. */
void gt_pending_records_put(const struct gt_record *record, uint64_t order_ns);

/* Like gt_pending_records_put, for an annotation that `thread` made. The annotation's text is
 * copied. */
void gt_pending_records_put_annotation(const struct gt_annotation *annotation,
                                       const struct gt_identity *thread);

/* Returns whether the list of records that wait for the trace to begin has outgrown its memory
 * limit. */
bool gt_pending_records_is_full(void);

/* Drops all the waiting records, and then calls `restate` to put back those that still apply, such
 * as the beginnings of open ranges. */
void gt_pending_records_start_over(void (*restate)(void));

/* Moves the waiting records into the trace and sets gt_recording_is_live. The caller must also have
 * called gt_open_ranges_hold. */
void gt_pending_records_go_live(void);

/* Call it in the child of a fork, to drop the parent's records. Async-signal-safe. */
void gt_pending_records_reset_after_fork(void);

#endif
