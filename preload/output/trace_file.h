/* This process's trace file. Any thread may add a buffer; the rest is the writer's. When the file
 * cannot be written, the user hears of it once. */
#ifndef GT_PRELOAD_OUTPUT_TRACE_FILE_H
#define GT_PRELOAD_OUTPUT_TRACE_FILE_H

#include "formats/trace/buffer.h"
#include "formats/trace/chunk.h"

bool gt_trace_file_open(void);
const char *gt_trace_file_path(void);

/* NULL only when out of memory. */
struct gt_buffer *gt_trace_file_add_buffer(enum gt_buffer_role role, bool *in_file);

/* Whether a reader of the file alone finds every buffer. If not, frames must be written sooner. */
bool gt_trace_file_holds_buffers(void);

bool gt_trace_file_put_frame(struct gt_text chunk, uint64_t segment);
void gt_trace_file_put_status(const struct gt_status *status);

/* Once the buffers are empty and the process may be about to vanish: removes the local file that
 * holds them, if there is one. */
void gt_trace_file_unlink_buffers(void);

/* If the process lives on after all: lets readers know that there are buffers they cannot see. */
void gt_trace_file_relink_buffers(void);

/* Once the buffers are empty for good: leaves the header, the status and the frames. */
void gt_trace_file_compact(const struct gt_status *status);

/* In the child of a fork. Async-signal-safe. */
void gt_trace_file_reset_after_fork(void);

#endif
