/* The thread that turns buffers into frames. */
#ifndef GT_PRELOAD_OUTPUT_WRITER_H
#define GT_PRELOAD_OUTPUT_WRITER_H

#include "formats/trace/chunk.h"

/* `on_closed` runs on the writer's thread, since an exit may come on a signal handler's small
 * stack. Returns 0 or an errno value. */
int gt_writer_start(void (*on_closed)(void));

/* Has the writer empty the buffers and store the ending, and waits a bounded time for that. An exit
 * closes the trace; after an exec that failed, GT_ENDING_NONE takes the ending back.
 * Async-signal-safe. */
void gt_writer_flush(enum gt_ending ending, unsigned code);

#endif
