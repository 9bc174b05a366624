/* With CUDA_DEVICE_MAX_CONNECTIONS=1, all of a context's streams share one hardware queue, and an
 * event on one stream holds back the others. This module suspends timing there while the program
 * has work on several streams at once. */
#ifndef GT_PRELOAD_TIMING_COMMON_SINGLE_QUEUE_H
#define GT_PRELOAD_TIMING_COMMON_SINGLE_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    GT_EVERY_STREAM = 0
};

/* The state of one context. Threads that race on it only change when timing resumes. */
struct gt_single_queue {
    _Atomic uint64_t busy_stream; /* the id of the stream with the newest work; 0 if that is over */
    _Atomic uint32_t backoff;     /* how many operations the current suspension lasts */
    _Atomic uint32_t remaining;   /* how many of those are left */
};

void gt_single_queue_reset(struct gt_single_queue *queue);

/* Call it for each piece of work, with the id of its stream. Returns whether it may be timed. */
bool gt_single_queue_admits(struct gt_single_queue *queue, uint64_t stream);

/* All the work of the stream with this id, or of GT_EVERY_STREAM, has finished. */
void gt_single_queue_note_idle(struct gt_single_queue *queue, uint64_t stream);

#endif
