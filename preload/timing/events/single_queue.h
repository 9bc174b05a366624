/* Where all of a context's streams share one hardware queue, an event on one holds back the others.
 * Nothing is timed there while the program has work on several streams at once. */
#ifndef GT_PRELOAD_TIMING_EVENTS_SINGLE_QUEUE_H
#define GT_PRELOAD_TIMING_EVENTS_SINGLE_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* One context's. All zeros has seen no work. Threads that race only shift when timing resumes. */
struct gt_single_queue {
    _Atomic uint64_t stream; /* of the newest work, unless that is known to be over */
    _Atomic uint32_t patience, calm_needed;
};

void gt_single_queue_reset(struct gt_single_queue *traffic);

/* For each piece of work. Returns whether it may be timed. */
bool gt_single_queue_admits(struct gt_single_queue *traffic, uint64_t stream);

/* That stream's work is over; 0 stands for every stream. */
void gt_single_queue_note_idle(struct gt_single_queue *traffic, uint64_t stream);

#endif
