/* Tracks the graph captures that the program has open. Many HIP versions ignore a thread's capture
 * mode, and fail a capture when any thread queries an event. So gtrace queries no event while a
 * capture is open, and reads its events afterwards. Thread-safe. */
#ifndef GT_PRELOAD_HIP_CAPTURES_H
#define GT_PRELOAD_HIP_CAPTURES_H

#include "preload/gpu/stream.h"

/* Whether no capture is open or about to begin. Lock-free. */
bool gt_hip_captures_none(void);

/* Call it before the program's call that begins a capture. The capture counts as open from here on.
 * Returns once the poller has left the runtime. One of the next two functions must follow. */
void gt_hip_captures_announce(void);

/* The program's call succeeded. `stream` is NULL if gtrace cannot track that stream. */
void gt_hip_captures_confirm(const struct gt_stream *stream);

/* The program's call failed. */
void gt_hip_captures_withdraw(void);

/* Notes that the stream is not being captured, whether or not it was. */
void gt_hip_captures_remove(uint64_t stream_id);

/* Removes a context's captures, after a device reset has destroyed its streams. */
void gt_hip_captures_forget(const struct gt_context *context);

/* Between these two calls, gt_hip_captures_announce waits in other threads, for a limited time. The
 * first returns whether no capture is open. They hold no lock, because the code between them may
 * need the dynamic loader's lock, and the thread that holds that lock may call this module. */
bool gt_hip_captures_defer(void);
void gt_hip_captures_allow(void);

#endif
