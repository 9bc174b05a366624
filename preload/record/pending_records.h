/* Records that cannot go to their own thread's buffer: those from before the trace has begun, which
 * wait in memory, and those that one thread writes for all when a window opens or closes. */
#ifndef GT_PRELOAD_RECORD_PENDING_RECORDS_H
#define GT_PRELOAD_RECORD_PENDING_RECORDS_H

#include "preload/record/open_ranges.h"
#include "preload/record/state.h"

/* These need the lock. */
void gt_pending_records_put(const struct gt_record *record,
                            uint64_t order_ns); /* one without texts */
void gt_pending_records_put_annotation(const struct gt_annotation *annotation,
                                       const struct gt_identity *thread);

/* Whether too much is waiting for the trace to begin. */
bool gt_pending_records_is_full(void);

/* Drops all that is waiting, and has `restate` put back what is still in force. */
void gt_pending_records_start_over(void (*restate)(void));

/* With the annotators held too: moves what has waited into the trace. */
void gt_pending_records_go_live(void);

/* In the child of a fork. Async-signal-safe. */
void gt_pending_records_reset_after_fork(void);

#endif
