/* Where the frames lie in the trace file and, under a size limit, which room is free again. */
#ifndef GT_PRELOAD_OUTPUT_FRAME_SPACE_H
#define GT_PRELOAD_OUTPUT_FRAME_SPACE_H

#include <stddef.h>

#include "formats/trace/record.h"
#include "preload/base/safe_file.h"

struct gt_extent {
    uint64_t offset, bytes, segment;
};

struct gt_extents {
    struct gt_extent *items;
    size_t count, capacity;
};

/* All zeros, but for the limit, is empty. */
struct gt_frame_space {
    uint64_t max_bytes;      /* for the frames together; 0 for no limit */
    struct gt_extents kept;  /* oldest first */
    struct gt_extents spare; /* each is one PAD chunk */
    uint64_t kept_bytes;
};

/* Writes a frame's chunk, first dropping the oldest segments if the limit asks for it. Returns 0
 * or an errno value. */
int gt_frame_space_put(struct gt_frame_space *space, struct gt_safe_file *file,
                       struct gt_text chunk, uint64_t segment);

/* Appends the kept frames, in order, to another file. */
int gt_frame_space_copy(const struct gt_frame_space *space, struct gt_safe_file *from,
                        struct gt_safe_file *to);

#endif
