/* This process's trace file. It leaves room on the disk, and copes with whatever others do to the
 * file. Any thread may add a buffer. Once the file is open, only the writer thread does anything
 * else. Each kind of trouble is reported to the user once. */
#ifndef GT_PRELOAD_OUTPUT_TRACE_FILE_H
#define GT_PRELOAD_OUTPUT_TRACE_FILE_H

#include "formats/trace/buffer.h"
#include "formats/trace/chunk.h"

enum {
    /* In a smaller file, dropping old segments would not make useful room. */
    GT_SMALLEST_RING_BYTES = 64 << 10
};

enum gt_trace_file_state {
    GT_TRACE_FILE_UNCHANGED,
    /* Someone changed the file. It is a valid trace again, but any data frame may be gone. */
    GT_TRACE_FILE_REPAIRED,
    /* The file was deleted, or holds someone else's data. Nothing more may be written. */
    GT_TRACE_FILE_ABANDONED,
};

/* Creates the trace file and its buffer file. On failure, it tells the user why and returns
 * false. */
bool gt_trace_file_open(void);
const char *gt_trace_file_path(void);

/* Creates a buffer. `*in_file` is set to false if it is in anonymous memory, and so would not
 * survive a kill. Returns NULL only when out of memory. */
struct gt_buffer *gt_trace_file_add_buffer(enum gt_buffer_role role, bool *in_file);

/* Returns whether the buffer file is in the trace's directory. */
bool gt_trace_file_has_buffers_beside(void);

/* Finds out whether someone else has changed the file, and repairs it if so. */
enum gt_trace_file_state gt_trace_file_check(const struct gt_status *status);

/* Returns the size that --max-size and the disk allow the file at present. */
uint64_t gt_trace_file_limit_bytes(void);

/* Returns whether old segments are being dropped, or may soon be. */
bool gt_trace_file_may_drop(void);

/* Writes a chunk header and its data frame. Returns false if that failed. */
bool gt_trace_file_put_frame(struct gt_text chunk, uint64_t segment);

/* Also looks for a control file beside the trace. */
void gt_trace_file_put_status(const struct gt_status *status);

/* Call it at exit. If the buffers were `drained`, it removes the buffer file. Returns whether there
 * is a trace to read. */
bool gt_trace_file_close(bool drained);

/* Call it in the child of a fork, to close the parent's files. Async-signal-safe. */
void gt_trace_file_reset_after_fork(void);

#endif
