/* Times one call's work with events: one after the work, and one before it only where the previous
 * event and the call's return do not show when the work began. timer.c calls these steps. */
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
    bool is_dependent;  /* a dependent launch, in the mode that keeps chains overlapping */
    bool follows_event; /* a dependent launch with one of our events between it and its kernel */
};

/* Before the program's call, with the stream lock: takes the marks, and records the start event if
 * one is needed. Returns false, with the reason in the work's `status`, if it got no mark. */
bool gt_event_timer_begin(struct gt_event_timer *timer, struct gt_timed_work *work,
                          const struct gt_work_request *request);

/* After the program's call has succeeded: records the end event. Returns how long after the call's
 * return that was done if the thread was held up meanwhile, and otherwise 0. */
uint64_t gt_event_timer_queued(struct gt_event_timer *timer, struct gt_timed_work *work,
                               const struct gt_call_record *call);

/* Submits the marks to the poller if the work `is_marked`, and otherwise returns them to the pool.
 */
void gt_event_timer_end(struct gt_event_timer *timer, const struct gt_timed_work *work,
                        const struct gt_call_record *call, bool is_marked);

/* See gt_timer_take_nodes and gt_timer_drop_nodes. */
const struct gt_mark *gt_event_timer_take_nodes(struct gt_event_timer *timer,
                                                const struct gt_timed_work *work, size_t count);
void gt_event_timer_drop_nodes(struct gt_event_timer *timer, const struct gt_timed_work *work);

#endif
