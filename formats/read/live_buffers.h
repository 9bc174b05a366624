/* Recovers the records that a killed or running process has not yet moved from its ring buffers
 * into data frames.
 *
 * The buffers must be copied before the data frames are listed. A record that a running writer
 * moves between those two steps is then found in both places, and the DRAINED records in the data
 * frames say what to drop from the copies. */
#ifndef GT_FORMATS_READ_LIVE_BUFFERS_H
#define GT_FORMATS_READ_LIVE_BUFFERS_H

#include "formats/trace/merge.h"
#include "formats/util/idmap.h"

/* A zeroed gt_live_buffers holds no buffers. */
struct gt_live_buffers {
    struct gt_idmap views; /* buffer id -> gt_buffer_view of an owned copy */
    uint64_t lost, damaged;
    bool missing; /* the buffers are in a linked file that could not be read */
    /* Only live_buffers.c uses the fields below. */
    struct gt_buffer_view **heap;
    struct gt_merge merge;
    struct gt_cursor rows;
    size_t next_slot;
};

/* Copies the ring buffers of the trace file `fd`, or of the file that it links to. `trace` is the
 * trace id from the first chunk header. */
void gt_live_buffers_copy(struct gt_live_buffers *buffers, int fd, uint64_t trace);

/* Drops the entries that `drained` says are already in data frames. */
void gt_live_buffers_drop(struct gt_live_buffers *buffers, const struct gt_rec_drained *drained);

/* Fills in `record` with the next record left in the buffers. After those come OPEN_CALL records,
 * one for each call in progress. Returns false at the end. Call this only after all data frames
 * have been read. */
bool gt_live_buffers_next(struct gt_live_buffers *buffers, struct gt_record *record);

/* Makes gt_live_buffers_next begin again. */
void gt_live_buffers_rewind(struct gt_live_buffers *buffers);

void gt_live_buffers_free(struct gt_live_buffers *buffers);

#endif
