/* Passes over the older data frames of a trace of which only the last seconds are wanted. */
#ifndef GT_FORMATS_READ_RECENT_H
#define GT_FORMATS_READ_RECENT_H

#include "formats/read/frames.h"

/* A zeroed gt_recent passes over nothing. */
struct gt_recent {
    size_t first;     /* the index of the first data frame to read whole. It begins a segment. */
    bool is_skimming; /* the decoder has an earlier one */
};

/* Chooses where to begin, for what happened from `since_ns` on. It looks only into the data frames
 * that will be read.
 *
 * The reading takes in the last work that was queued, however old, since the process may be stuck
 * in it. It begins a whole segment before what is wanted, so that the estimates for untimed work
 * have samples. */
struct gt_recent gt_recent_find(struct gt_frames *frames, uint64_t since_ns);

/* Gives the next of the earlier records that tell what memory is allocated and whether the
 * recording window is open. Returns false after the last; `frames->next` is then the first to read
 * whole. */
bool gt_recent_skim(struct gt_recent *recent, struct gt_frames *frames, struct gt_record *record);

#endif
