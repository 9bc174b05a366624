/* Takes records from a source on a thread of its own, a little ahead of whoever uses them. */
#ifndef GT_FORMATS_READ_READ_AHEAD_H
#define GT_FORMATS_READ_READ_AHEAD_H

#include "formats/trace/record.h"

struct gt_read_ahead;

/* The source returns false at its end, and its texts need only last until its next call. It belongs
 * to the thread until gt_read_ahead_next returns NULL, or gt_read_ahead_stop is called. Returns
 * NULL, with the source untouched, if there is no memory or thread to be had. */
struct gt_read_ahead *gt_read_ahead_start(bool (*source)(void *user, struct gt_record *record),
                                          void *user);

/* NULL at the end. The record and its texts stay valid until the next call. */
const struct gt_record *gt_read_ahead_next(struct gt_read_ahead *ahead);

/* At any point. Takes NULL too. */
void gt_read_ahead_stop(struct gt_read_ahead *ahead);

#endif
