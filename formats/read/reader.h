/* Reads a trace's records in order, whether it was closed, killed, cut, damaged or is still being
 * written. Memory use does not grow with the number of records. A long trace is decoded on a second
 * thread. */
#ifndef GT_FORMATS_READ_READER_H
#define GT_FORMATS_READ_READER_H

#include "formats/trace/chunk.h"
#include "formats/trace/record.h"

/* Not to be looked at until gt_reader_next has returned NULL. */
struct gt_file_state {
    uint64_t version;
    struct gt_status status;
    bool has_status;         /* false if the status was cut off or damaged */
    bool running;            /* a process is writing the trace now */
    bool cut;                /* the file ends early */
    bool buffers_missing;    /* its newest records lay in another file, which cannot be read */
    uint64_t damaged_chunks; /* skipped */
    uint64_t first_frame;    /* above 0 if older frames are gone */
};

struct gt_reader;

/* Returns NULL with the cause in `error`, which does not repeat the path. */
struct gt_reader *gt_reader_open(const char *path, char *error, size_t error_size);

/* NULL at the end. The record and its texts stay valid until the next call. A GAP record stands
 * where frames are missing. */
const struct gt_record *gt_reader_next(struct gt_reader *reader);

/* When the process was last seen alive, or 0. Known from the start. */
uint64_t gt_reader_alive_ns(const struct gt_reader *reader);

const struct gt_file_state *gt_reader_state(const struct gt_reader *reader);
void gt_reader_close(struct gt_reader *reader);

#endif
