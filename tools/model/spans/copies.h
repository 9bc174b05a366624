/* Estimates the spans of copies between host and device. The marks around such a copy enclose more
 * than the transfer: its wait for a copy engine, and the host's staging of pageable memory. This
 * module takes both out. docs/accuracy.md describes the method. */
#ifndef GT_TOOLS_MODEL_SPANS_COPIES_H
#define GT_TOOLS_MODEL_SPANS_COPIES_H

#include "tools/model/spans/work.h"

enum {
    /* CUDA's driver stages pageable memory in pieces of this size. */
    GT_STAGING_PIECE_BYTES = 1 << 20,
    /* Up to this size, it sends pageable memory to the device among the stream's commands. */
    GT_STAGING_INLINE_BYTES = 64 << 10,
};

/* A zeroed gt_copies has seen no copy. */
struct gt_copies {
    struct gt_idmap links; /* for each device, a gt_link to it and one from it */
};

/* Notes when a copy ended. Call it as soon as the work has its end mark. */
void gt_copies_add_end(struct gt_copies *copies, const struct gt_work *work);

/* Does for a copy what gt_estimate_span does for other work, and sets the operation's staging
 * times. The copies that ended before this one should all have been added. If it waited for one of
 * them, that one's end becomes the `previous_mark_ns` of the readings. */
struct gt_span gt_copies_estimate(struct gt_copies *copies, struct gt_work *work,
                                  struct gt_readings *readings,
                                  const struct gt_constants *constants);

void gt_copies_free(struct gt_copies *copies);

#endif
