/* Creates and ends the state that timing with events keeps for a context or a stream. */
#ifndef GT_PRELOAD_TIMING_EVENTS_SETUP_H
#define GT_PRELOAD_TIMING_EVENTS_SETUP_H

#include "preload/timing/common/state.h"
#include "preload/timing/events/event_ops.h"

/* Sets up timing with events in the context: starts the poller if need be, creates the anchors'
 * stream and events, and sets the context's `status`. If `is_fresh` is true and the device has no
 * calibration yet, it calibrates the device. Calls must not overlap. Returns false when out of
 * memory. */
bool gt_events_add_context(struct gt_context_timing *context, void *handle,
                           const struct gt_event_ops *ops, bool is_fresh);

/* Destroys the context's events. The caller holds the context and has made it current. */
void gt_events_destroy_all(struct gt_context_timing *context);

/* Creates or resets the stream's state for timing with events. Returns false when out of memory. */
bool gt_events_add_stream(struct gt_stream_timing *stream);

/* Makes sure that no thread will record an event on the stream, which is about to be destroyed. */
void gt_events_end_stream(struct gt_stream_timing *stream);

#endif
