/* Walks a file's chunks, finding its feet again after damage. */
#ifndef GT_FORMATS_READ_SCAN_H
#define GT_FORMATS_READ_SCAN_H

#include "formats/trace/chunk.h"

struct gt_scan {
    int fd;
    uint64_t size, next_offset;
    uint64_t damaged; /* stretches skipped so far */
    bool cut;         /* the file ended inside a chunk */
    bool cut_in_frame;
    /* The chunk found by gt_scan_next: */
    struct gt_chunk_header label;
    uint64_t offset;
};

/* The scan covers the file as long as it is now. */
void gt_scan_start(struct gt_scan *scan, int fd);

/* Finds the next chunk that has a valid label and lies wholly in the file. */
bool gt_scan_next(struct gt_scan *scan);

#endif
