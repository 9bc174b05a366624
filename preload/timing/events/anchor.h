/* Ties a context's event clock to the host's, with events on a stream of our own.
 *
 * Drivers give only the time between two events, as a float, whose step grows with the distance:
 * 1 us at 10 s. So times are measured from a base that moves along, and summed as integers. */
#ifndef GT_PRELOAD_TIMING_EVENTS_ANCHOR_H
#define GT_PRELOAD_TIMING_EVENTS_ANCHOR_H

#include "formats/trace/record.h"
#include "preload/timing/events/event_ops.h"

/* Used by one thread at a time, inside the context. */
struct gt_anchors {
    const struct gt_event_ops *ops;
    void *stream;
    void *base, *best, *trial; /* events */
    bool has_base;
    int64_t base_gpu_ns;
    uint64_t trial_started_ns; /* not 0 while a trial is held up behind other work */
};

bool gt_anchors_open(struct gt_anchors *anchors, const struct gt_event_ops *ops);

/* Takes tens of microseconds on a free GPU. GT_PENDING means to try again later. Leaves `context`
 * unset. */
enum gt_progress gt_anchors_take(struct gt_anchors *anchors, struct gt_rec_anchor *anchor,
                                 uint64_t *result);

/* Reads a finished event. If it is far from the base it becomes the base, and `*event` is
 * exchanged for the old one. */
bool gt_anchors_read(struct gt_anchors *anchors, void **event, int64_t *gpu_ns);

#endif
