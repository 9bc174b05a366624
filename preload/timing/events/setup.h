/* Creates the state that marks need for a context or a stream. */
#ifndef GT_PRELOAD_TIMING_EVENTS_SETUP_H
#define GT_PRELOAD_TIMING_EVENTS_SETUP_H

#include "preload/timing/common/event_ops.h"
#include "preload/timing/common/state.h"

/* Sets up timing in the context: starts the poller if need be, creates the anchors'
 * stream and events, loads the stamps, and sets the context's `status`. If `is_fresh` is true and
 * the device has no calibration yet, it calibrates the device. Calls must not overlap. Returns
 * false when out of memory. */
bool gt_events_add_context(struct gt_context_timing *context, void *handle,
                           const struct gt_event_ops *ops, bool is_fresh);

/* Sets up timing in a context that was added with --timing=off. Calls must not overlap. */
void gt_events_start_late(struct gt_context_timing *context);

/* Destroys the context's events. The caller holds the context and has made it current. */
void gt_events_destroy_all(struct gt_context_timing *context);

/* Creates or resets the stream's state for timing with events. Returns false when out of memory. */
bool gt_events_add_stream(struct gt_stream_timing *stream);

#endif
