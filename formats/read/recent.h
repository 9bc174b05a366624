/* Finds where to begin reading a trace of which only the last seconds are wanted. */
#ifndef GT_FORMATS_READ_RECENT_H
#define GT_FORMATS_READ_RECENT_H

#include "formats/trace/record.h"

/* What one data frame shows. */
struct gt_frame_glance {
    uint64_t segment;
    uint64_t first_call_ns; /* 0 if it has no call */
    bool has_work;
};

/* Returns the index of the first data frame to read, of `count`. It begins a segment. `glance`
 * looks into a data frame, and is called only for those that will be read.
 *
 * The reading takes in the last work that was queued, however old, since the process may be stuck
 * in it. It begins a whole segment before what is wanted, so that the estimates for untimed work
 * have samples. */
size_t gt_recent_start(size_t count, uint64_t since_ns,
                       struct gt_frame_glance (*glance)(void *user, size_t index), void *user);

/* Whether records of this type are needed from the part before, to know what memory is allocated
 * and whether the recording window is open. */
bool gt_recent_needs(enum gt_record_type type);

#endif
