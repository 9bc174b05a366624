/* With CUDA_DEVICE_MAX_CONNECTIONS=1, all of a context's streams share one hardware queue, and an
 * event on one stream holds back the others. This module suspends timing in such a context while
 * the program has work on several streams at once. */
#ifndef GT_PRELOAD_TIMING_COMMON_SINGLE_QUEUE_H
#define GT_PRELOAD_TIMING_COMMON_SINGLE_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    GT_EVERY_STREAM = 0
};

/* The state for one context. It needs no lock: a race only changes when timing resumes. */
struct gt_single_queue {
    /* The id of the stream that got the newest work, or 0 if that work is known to have
     * finished. */
    _Atomic uint64_t busy_stream;
    _Atomic uint32_t backoff;   /* how many operations the current suspension lasts */
    _Atomic uint32_t remaining; /* how many of those are left */
};

void gt_single_queue_reset(struct gt_single_queue *queue);

/* Returns whether a piece of work on the stream with this id may be timed. Call it for each piece
 * of work. */
bool gt_single_queue_admits(struct gt_single_queue *queue, uint64_t stream);

/* Notes that the stream with this id has finished all its work. GT_EVERY_STREAM means all
 * streams. */
void gt_single_queue_note_idle(struct gt_single_queue *queue, uint64_t stream);

#endif
