/* Tracks the graph captures that the program has open. Many HIP versions ignore a thread's capture
 * mode, and fail a capture when any thread queries an event. So gtrace queries no event while a
 * capture is open, and reads its events afterwards. Thread-safe. */
#ifndef GT_PRELOAD_HIP_CAPTURES_H
#define GT_PRELOAD_HIP_CAPTURES_H

#include "preload/gpu/stream.h"

/* Whether no capture is open or about to begin. Lock-free. */
bool gt_hip_captures_none(void);

/* Counts a capture as open, and waits until the poller has returned from its HIP calls. Call it
 * before the program's call that begins the capture, and call gt_hip_captures_confirm or
 * gt_hip_captures_withdraw afterwards. */
void gt_hip_captures_announce(void);

/* Notes that the announced capture has begun on `stream`, which is NULL if gtrace cannot track that
 * stream. */
void gt_hip_captures_confirm(const struct gt_stream *stream);

/* Takes back gt_hip_captures_announce, because the program's call to begin the capture failed. */
void gt_hip_captures_withdraw(void);

/* Removes the stream from the open captures. Does nothing if it is not among them. */
void gt_hip_captures_remove(uint64_t stream_id);

/* Removes a context's captures, after a device reset has destroyed its streams. */
void gt_hip_captures_forget(const struct gt_context *context);

/* Makes gt_hip_captures_announce wait in other threads, until gt_hip_captures_allow or a timeout.
 * Returns whether no capture is open. No lock is held meanwhile, because the caller may need the
 * dynamic loader's lock, and the thread that holds that lock may call this module. */
bool gt_hip_captures_defer(void);
void gt_hip_captures_allow(void);

#endif
