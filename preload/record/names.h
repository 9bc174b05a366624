/* The names that a program gives to threads, streams and categories. Only a thing's newest name
 * stays among the standing records, and only while the thing lives. */
#ifndef GT_PRELOAD_RECORD_NAMES_H
#define GT_PRELOAD_RECORD_NAMES_H

#include "preload/record/domain.h"

/* These need the journal's lock. `domain` is NULL except for a category. */
void gt_names_set(enum gt_named named, uint64_t key, struct gt_domain *domain, struct gt_text text);
void gt_names_end_thread(uint64_t tid);

/* The part of a name that is recorded. */
struct gt_text gt_names_truncate(struct gt_text text);

/* Records those that were given before the trace began. */
void gt_names_go_live(void);

/* In the child of a fork whose table may be half changed. Async-signal-safe. */
void gt_names_reset_after_fork(void);

#endif
