/* The thread that reads finished marks and takes anchors. */
#ifndef GT_PRELOAD_TIMING_EVENTS_POLLER_H
#define GT_PRELOAD_TIMING_EVENTS_POLLER_H

#include "preload/gpu/context.h"

/* The longest that an exit, or the end of a context, waits for unfinished work. */
#define GT_DRAIN_DEADLINE_NS GT_SECOND

/* Starts it if need be; calls must not overlap. Returns false if nothing can be timed any more. */
bool gt_poller_start(void);
bool gt_poller_was_started(void);

/* Before a call that may destroy the context: keeps the poller, and threads that end their chains,
 * out of it until the release. With `drain_first`, it first reads the marks that finish by the
 * deadline. */
void gt_poller_hold(struct gt_context *context, bool drain_first, uint64_t deadline_ns);
void gt_poller_release(struct gt_context *context);

/* Drains every context. With `stop`, nothing is timed afterwards.
 * Async-signal-safe. */
void gt_poller_drain_all(bool stop);

/* After that stop: waits for it to be out of the driver, which may then shut down. */
void gt_poller_await_stop(void);

#endif
