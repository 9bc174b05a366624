/* Handles the records that cannot go to their own thread's buffer. Those made before the trace
 * begins wait in a list in memory. After that, the records of a change of the recording window, and
 * allocations made outside it, go to a buffer that all threads share.
 *
 * Every function here but the last needs gt_recording_lock. */
#ifndef GT_PRELOAD_RECORD_PENDING_RECORDS_H
#define GT_PRELOAD_RECORD_PENDING_RECORDS_H

#include "preload/record/open_ranges.h"
#include "preload/record/state.h"

/* Queues the record if the trace has begun, and otherwise keeps it until then. The record must have
 * no texts, because they would not be copied. */
void gt_pending_records_put(const struct gt_record *record, uint64_t order_ns);

/* Does the same for an annotation that `thread` made. Its text is copied. */
void gt_pending_records_put_annotation(const struct gt_annotation *annotation,
                                       const struct gt_identity *thread);

/* Returns whether the list has outgrown its memory limit. */
bool gt_pending_records_is_full(void);

/* Empties the list, and then calls `restate` to put back the records that still apply, such as open
 * ranges. */
void gt_pending_records_start_over(void (*restate)(void));

/* Moves the list into the trace and sets gt_recording_is_live. The caller must also have called
 * gt_open_ranges_hold. */
void gt_pending_records_go_live(void);

/* Call it in the child of a fork, to drop the parent's records. Async-signal-safe. */
void gt_pending_records_reset_after_fork(void);

#endif
