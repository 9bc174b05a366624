/* Reads records from a source on a background thread, a few batches ahead of the consumer. */
#ifndef GT_FORMATS_READ_READ_AHEAD_H
#define GT_FORMATS_READ_READ_AHEAD_H

#include "formats/trace/record.h"

struct gt_read_ahead;

/* Starts the thread. `source` returns false at its end, and the texts that it produces need only
 * last until its next call. The caller must not use the source until gt_read_ahead_next has
 * returned NULL or gt_read_ahead_stop has returned. Returns NULL, without having called the source,
 * if there is no memory or the thread cannot be created. */
struct gt_read_ahead *gt_read_ahead_start(bool (*source)(void *user, struct gt_record *record),
                                          void *user);

/* Returns the next record, or NULL at the end. The record and its texts stay valid until the next
 * call. */
const struct gt_record *gt_read_ahead_next(struct gt_read_ahead *ahead);

/* Stops the thread and frees `ahead`, even if records are left. Does nothing for NULL. */
void gt_read_ahead_stop(struct gt_read_ahead *ahead);

#endif
