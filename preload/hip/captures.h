/* Which streams the program has begun to capture. Many HIP versions ignore a thread's capture
 * mode, and fail the capture when any thread asks about an event, so none is asked about while one
 * is open. The events wait, and are read afterwards. */
#ifndef GT_PRELOAD_HIP_CAPTURES_H
#define GT_PRELOAD_HIP_CAPTURES_H

#include "preload/hook/effects.h"

bool gt_hip_captures_none(void);

/* Before the call that begins a capture. Returns once the poller is out of the runtime. */
void gt_hip_captures_begin(struct gt_hook_call *c, void *stream);

/* Before a call that ends it, or destroys its stream. */
void gt_hip_captures_end(struct gt_hook_call *c, void *stream);

/* After a reset has destroyed a context's streams. */
void gt_hip_captures_forget(const struct gt_context *context);

/* A stream has said that it is not being captured, as after an end that failed. */
void gt_hip_captures_over(const struct gt_stream *stream);

/* A capture waits a bounded time to begin between these two. The first returns whether none is
 * open. No lock is held: what comes between may need the loader's, whose holder may come here. */
bool gt_hip_captures_defer(void);
void gt_hip_captures_allow(void);

#endif
