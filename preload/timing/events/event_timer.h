/* Times one call's work with events. The work gets an event after it. It gets one before it too,
 * but only if neither the previous event nor the call's return shows when it began. timer.c calls
 * these functions. */
#ifndef GT_PRELOAD_TIMING_EVENTS_EVENT_TIMER_H
#define GT_PRELOAD_TIMING_EVENTS_EVENT_TIMER_H

#include "preload/record/call_record.h"
#include "preload/timing/common/work.h"
#include "preload/timing/events/gate.h"
#include "preload/timing/events/mark_pool.h"

struct gt_event_timer {
    struct gt_mark *start; /* NULL unless the work needs a start mark */
    /* The mark after the work, or before it if the work ends inside the call. NULL for a launch in
     * the middle of a chain. */
    struct gt_mark *last;
    struct gt_mark *nodes; /* the marks inside a graph, linked in their order */
    struct gt_gate gate;
    /* This is a programmatic dependent launch, and the timing mode is `events`, the only one that
     * keeps chains overlapping. */
    bool is_dependent;
    /* This is a dependent launch, but gtrace recorded an event between it and the previous
     * kernel. */
    bool follows_event;
};

/* Takes the work's marks, and records the start event if one is needed. Call it before the real
 * function, with the stream lock held. Returns false if no mark could be had, with the reason in
 * `work->status`. */
bool gt_event_timer_begin(struct gt_event_timer *timer, struct gt_timed_work *work,
                          const struct gt_work_request *request);

/* Records the end event and opens the gate, if there is one. Call it after the real function has
 * succeeded. If the thread stalled before the event was recorded, it returns the delay since the
 * function's return; otherwise it returns 0. */
uint64_t gt_event_timer_queued(struct gt_event_timer *timer, struct gt_timed_work *work,
                               const struct gt_call_record *call);

/* Submits the marks to the poller if the work `is_marked`, and otherwise returns them to the pool.
 */
void gt_event_timer_end(struct gt_event_timer *timer, const struct gt_timed_work *work,
                        const struct gt_call_record *call, bool is_marked);

/* Implements gt_timer_take_nodes. */
const struct gt_mark *gt_event_timer_take_nodes(struct gt_event_timer *timer,
                                                const struct gt_timed_work *work, size_t count);

/* Implements gt_timer_drop_nodes. */
void gt_event_timer_drop_nodes(struct gt_event_timer *timer, const struct gt_timed_work *work);

#endif
