/* The names that the program gives to threads and annotation categories. Each name is a NAME
 * record, which every segment repeats. The record is retired when its thread or category is
 * renamed, or when the thread ends. gpu/stream.c does the same for the names of streams. */
#ifndef GT_PRELOAD_RECORD_NAMES_H
#define GT_PRELOAD_RECORD_NAMES_H

#include "preload/record/domain.h"

/* Names a thread or a category. `key` is its tid or number, and `domain` is NULL for a thread.
 * Needs gt_recording_lock. */
void gt_names_set(enum gt_named named, uint64_t key, struct gt_domain *domain, struct gt_text text);

/* Drops the name of a thread that has ended. Needs gt_recording_lock. */
void gt_names_end_thread(uint64_t tid);

/* Returns the text, cut to the longest length that is recorded for a name. */
struct gt_text gt_names_truncate(struct gt_text text);

/* Records the names that were given before the trace began. Needs gt_recording_lock. */
void gt_names_go_live(void);

/* Drops all names. Call it in the child of a fork if another thread held gt_recording_lock, and so
 * may have left the table half changed. Async-signal-safe. */
void gt_names_reset_after_fork(void);

#endif
