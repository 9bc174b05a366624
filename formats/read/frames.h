/* The list of a trace's data frames, and the loading of one into the decoder. */
#ifndef GT_FORMATS_READ_FRAMES_H
#define GT_FORMATS_READ_FRAMES_H

#include "formats/read/decoder.h"
#include "formats/read/frame_search.h"
#include "formats/trace/scan.h"

/* Set `fd`, and zero the rest. */
struct gt_frames {
    int fd;
    /* Sorted by number. Their order in the file can differ, because under a size limit later data
     * frames reuse the space of earlier ones. */
    struct gt_frame_places list;
    size_t next;                /* the index of the next to read */
    struct gt_decoder *decoder; /* NULL until one is loaded */
    bool is_joined;             /* another trace begins inside the file */
    char *compressed;
    uint64_t compressed_capacity;
};

/* Makes a new list, of the data frames whose numbers are below `end`, and leaves `scan` as it
 * ended. `search` may be NULL, and otherwise starts again from what was found. Returns false when
 * out of memory. */
bool gt_frames_list(struct gt_frames *frames, uint64_t end, struct gt_frame_search *search,
                    struct gt_scan *scan);

enum gt_frame_outcome {
    GT_FRAME_LOADED,
    GT_FRAME_REPLACED, /* a running process has reused its space since it was found */
    GT_FRAME_DAMAGED,
};

enum gt_frame_outcome gt_frames_load(struct gt_frames *frames, const struct gt_frame_place *frame);

/* Does the work of gt_reader_hold_frames (reader.h), and takes what it leaves out off the list. */
bool gt_frames_hold(struct gt_frames *frames);

/* Frees the list and the decoder. Both can be made again. */
void gt_frames_clear(struct gt_frames *frames);

#endif
