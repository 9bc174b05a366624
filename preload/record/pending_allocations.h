/* Tracks allocations while the recording window is closed. Those that are still live when the
 * window opens are then recorded. Those that are freed before then take no space in the trace. */
#ifndef GT_PRELOAD_RECORD_PENDING_ALLOCATIONS_H
#define GT_PRELOAD_RECORD_PENDING_ALLOCATIONS_H

#include "formats/trace/record.h"

/* Takes the records of a call that began outside the recording window, and ignores those that do
 * not allocate or free memory. It takes gt_recording_lock. */
void gt_pending_allocations_add(const struct gt_record *records, size_t count, uint64_t start_ns,
                                uint64_t end_ns);

/* Records the pending allocations and empties the table. Call it as the window opens, with
 * gt_recording_lock held. */
void gt_pending_allocations_flush(uint64_t order_ns);

/* Call it in the child of a fork, to drop the parent's allocations. Async-signal-safe. */
void gt_pending_allocations_reset_after_fork(void);

#endif
