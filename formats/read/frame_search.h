/* Finds the next data frame of a trace that is being written, without a scan of the whole file.
 *
 * The writer puts a data frame at the file's end, or at the start of free room. Under a size limit,
 * room begins where a data frame ends, or where a run of data frames began that has been dropped.
 * The oldest runs are dropped first. So only a few places need a look. */
#ifndef GT_FORMATS_READ_FRAME_SEARCH_H
#define GT_FORMATS_READ_FRAME_SEARCH_H

#include <stddef.h>

#include "formats/trace/chunk.h"

/* Where a data frame is. `offset` is that of its chunk header, which `bytes` does not count. */
struct gt_frame_place {
    uint64_t number, segment, offset, bytes;
    char *held; /* a copy of its bytes, or NULL */
};

static inline struct gt_frame_place gt_frame_place_of(const struct gt_chunk_header *header,
                                                      uint64_t offset) {
    return (struct gt_frame_place){header->frame.number, header->frame.segment, offset,
                                   header->frame.bytes, NULL};
}

struct gt_frame_places {
    struct gt_frame_place *items;
    size_t count, capacity;
};

/* Returns false when out of memory. */
bool gt_frame_places_add(struct gt_frame_places *places, struct gt_frame_place place);

/* A zeroed gt_frame_search knows of no place. */
struct gt_frame_search {
    struct gt_frame_places rooms; /* only their offsets are set */
    struct gt_frame_places runs;  /* the first data frame of each run, the oldest first */
    struct gt_frame_place newest;
};

/* These two tell the search what a scan found. Data frames must come in the order of their
 * numbers. */
void gt_frame_search_add_room(struct gt_frame_search *search, uint64_t offset);
void gt_frame_search_add_frame(struct gt_frame_search *search, struct gt_frame_place frame);

/* Looks for the data frame after the newest that it knows. It must have been written. Returns false
 * if it is in none of the likely places; a scan then shows whether it is gone. */
bool gt_frame_search_find(struct gt_frame_search *search, int fd, uint64_t number,
                          struct gt_frame_place *frame);

/* Leaves the search as if it were zeroed. */
void gt_frame_search_free(struct gt_frame_search *search);

#endif
