/* Recovers the records that a killed or running process has not yet put into frames.
 *
 * Buffers must be copied before frames are listed. Whatever a live writer moves in between is then
 * in both, and the DRAINED records of the frames say what to drop from the copies. */
#ifndef GT_FORMATS_READ_LIVE_BUFFERS_H
#define GT_FORMATS_READ_LIVE_BUFFERS_H

#include "formats/trace/merge.h"
#include "formats/util/idmap.h"

/* All zeros holds nothing. */
struct gt_live_buffers {
    struct gt_idmap views; /* by buffer id */
    uint64_t lost, damaged;
    bool missing; /* a linked file could not be read */
    /* Private: */
    struct gt_buffer_view **heap;
    struct gt_merge merge;
    struct gt_cursor rows;
    size_t next_slot;
};

/* `trace` is the id in the file's first label. */
void gt_live_buffers_copy(struct gt_live_buffers *rescue, int fd, uint64_t trace);

void gt_live_buffers_drop(struct gt_live_buffers *rescue, const struct gt_rec_drained *drained);

/* After all frames: the buffers' records, then the calls in flight. */
bool gt_live_buffers_next(struct gt_live_buffers *rescue, struct gt_record *record);

void gt_live_buffers_free(struct gt_live_buffers *rescue);

#endif
