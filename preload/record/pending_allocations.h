/* What happens to memory while the window is closed. Allocations wait here for it to open, so those
 * that are freed before then take no room in the trace. */
#ifndef GT_PRELOAD_RECORD_PENDING_ALLOCATIONS_H
#define GT_PRELOAD_RECORD_PENDING_ALLOCATIONS_H

#include "formats/trace/record.h"

/* The records of a call that began outside the window. Most are dropped. */
void gt_pending_allocations_add(const struct gt_record *records, size_t count, uint64_t start_ns,
                                uint64_t end_ns);

/* With the journal's lock, as the window opens. */
void gt_pending_allocations_flush(uint64_t order_ns);

/* In the child of a fork. Async-signal-safe. */
void gt_pending_allocations_reset_after_fork(void);

#endif
