/* Recovers the records that a killed or running process has not yet put into frames.
 *
 * Buffers must be copied before frames are listed. Whatever a live writer moves in between is then
 * in both, and the DRAINED records of the frames say what to drop from the copies. */
#ifndef GT_FORMATS_READ_LIVE_BUFFERS_H
#define GT_FORMATS_READ_LIVE_BUFFERS_H

#include "formats/trace/merge.h"
#include "formats/util/idmap.h"

/* All zeros holds nothing. */
struct gt_rescue {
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
void gt_rescue_copy(struct gt_rescue *rescue, int fd, uint64_t trace);

void gt_rescue_drop(struct gt_rescue *rescue, const struct gt_rec_drained *drained);

/* After all frames: the buffers' records, then the calls in flight. */
bool gt_rescue_next(struct gt_rescue *rescue, struct gt_record *record);

void gt_rescue_free(struct gt_rescue *rescue);

#endif
