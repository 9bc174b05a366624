/* The poller is the background thread that reads finished marks, puts their times into the trace,
 * and takes anchors. */
#ifndef GT_PRELOAD_TIMING_EVENTS_POLLER_H
#define GT_PRELOAD_TIMING_EVENTS_POLLER_H

#include "preload/gpu/context.h"

/* Starts the thread unless it is running. Calls must not overlap. Returns false if it could not be
 * started or has been stopped, so that nothing can be timed. */
bool gt_poller_start(void);
bool gt_poller_was_started(void);

/* Waits, until the deadline at most, for the marks that have been submitted in the context to be in
 * the trace with an anchor after them. */
void gt_poller_drain(struct gt_context *context, uint64_t deadline_ns);

/* The same for every context. With `stop`, later work is not timed, and the thread then ends.
 * Async-signal-safe. */
void gt_poller_drain_all(uint64_t deadline_ns, bool stop);

/* Waits, for a second at most, until the poller is not working in the context. NULL stands for any
 * context. The caller must first keep the poller from coming back, by a hold or by a stop. */
void gt_poller_await_leaving(const struct gt_context *context);

#endif
