/* Reads a trace's records in order. The file may be complete, truncated or damaged, and its process
 * may have been killed or may still be writing it. Memory use does not grow with the number of
 * records. A long trace is decoded on a second thread. */
#ifndef GT_FORMATS_READ_READER_H
#define GT_FORMATS_READ_READER_H

#include "formats/trace/chunk.h"
#include "formats/trace/record.h"

/* What the reader found out about the file. Valid only after gt_reader_next has returned NULL, or
 * for a reader that follows. */
struct gt_file_state {
    uint64_t version;
    struct gt_status status;
    bool has_status;         /* false if the status was cut off or damaged */
    bool running;            /* a process is writing the trace now */
    bool cut;                /* the file ends early, or was truncated during the run */
    bool buffers_missing;    /* the newest records are in a linked file that cannot be read */
    uint64_t losses;         /* the bits of enum gt_loss */
    uint64_t damaged_chunks; /* chunks that were skipped because of damage */
    /* The number of the first data frame in the file; above 0 if earlier ones are gone. */
    uint64_t first_frame;
};

struct gt_reader;

/* First folds the buffers that a killed process left into the trace (leftovers.h). On failure,
 * returns NULL with the cause in `error`. The cause does not include the path. */
struct gt_reader *gt_reader_open(const char *path, char *error, size_t error_size);

/* The same for a file that is already open. The reader owns `fd`, even after a failure. */
struct gt_reader *gt_reader_adopt(int fd, const char *path, char *error, size_t error_size);

/* Returns the next record, or NULL at the end. The record and its texts stay valid until the next
 * call. A GAP record is inserted where data frames are missing. */
const struct gt_record *gt_reader_next(struct gt_reader *reader);

/* Opens a trace to read it while it grows. Call gt_reader_poll, then gt_reader_next until it
 * returns NULL, and so on. Each round costs only what is new. If `recent_ns` is not 0, the reader
 * leaves out most of what is older than that (recent.h). Returns NULL on failure. */
struct gt_reader *gt_reader_follow(const char *path, uint64_t recent_ns);

/* Brings the reader's state up to date, and lets it go on to the data frames that have been written
 * since. Returns false if those are the last: the process has ended, or `is_last` is set. The
 * records in its buffers then follow them. Later calls only read the status again. */
bool gt_reader_poll(struct gt_reader *reader, bool is_last);

/* Returns how many data frames were gone before a reader that follows got to them. */
uint64_t gt_reader_missed_frames(const struct gt_reader *reader);

/* Makes the reader give the same records again, from the first. What a running process has written
 * since the reader was opened is not among them. */
void gt_reader_rewind(struct gt_reader *reader);

/* Copies the data frames to memory, so that a running process may reuse their space, and rewinds.
 * The oldest segments are left out if the process has begun to replace them. Returns false if it
 * changed the file in a way that leaves a hole, or if memory ran out. */
bool gt_reader_hold_frames(struct gt_reader *reader);

/* Returns when the process was last seen alive, or 0 if that is unknown. Valid as soon as the
 * reader is open. */
uint64_t gt_reader_alive_ns(const struct gt_reader *reader);

const struct gt_file_state *gt_reader_state(const struct gt_reader *reader);

/* Returns what was known before any record was read. */
const struct gt_file_state *gt_reader_state_at_open(const struct gt_reader *reader);
void gt_reader_close(struct gt_reader *reader);

#endif
