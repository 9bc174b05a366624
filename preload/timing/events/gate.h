/* Holds a stream, through a word of host memory, until an operation and both its events are queued.
 * They then run back to back, so the host's speed is no part of the reading.
 *
 * A call made meanwhile may wait for the GPU, and so for the gate. A watchdog, which never calls
 * the driver, opens any that has been shut for a few milliseconds. */
#ifndef GT_PRELOAD_TIMING_EVENTS_GATE_H
#define GT_PRELOAD_TIMING_EVENTS_GATE_H

#include "preload/timing/events/event_ops.h"

struct gt_gates;

struct gt_gate {
    struct gt_gate_word *word; /* NULL unless it is shut */
    uint32_t value;
};

/* Inside a new context; calls must not overlap. `*gates` is NULL or an ended context's, and is
 * never freed. Returns false if there can be no gates. */
bool gt_gates_prepare(struct gt_gates **gates, const struct gt_event_ops *ops);

/* Streams whose numbers collide share a word, and may open each other's gates early. */
struct gt_gate gt_gate_shut(struct gt_gates *gates, void *stream, uint64_t number);

/* Returns whether it had stayed shut until now. */
bool gt_gate_open(struct gt_gate *gate);

#endif
