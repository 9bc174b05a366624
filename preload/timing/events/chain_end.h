/* gtrace leaves out a kernel's end event when it expects a dependent launch to follow (see
 * chain.h). If none comes, the functions here record that event late. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CHAIN_END_H
#define GT_PRELOAD_TIMING_EVENTS_CHAIN_END_H

#include "preload/gpu/stream.h"
#include "preload/record/call_record.h"

/* Records the end event of `open_call`, the stream's last launch. Needs the stream lock. A late
 * event is right only if the kernel is still running and nothing has been queued behind it.
 * Otherwise no event is recorded, and the next work gets a start mark. */
void gt_chain_end(struct gt_stream *stream, uint64_t open_call);

/* Does so for the calling thread's chain. See gt_timing_before_wait. */
void gt_chain_end_before_wait(const struct gt_call_record *call, const _Atomic long *captures,
                              bool (*is_captured)(const struct gt_stream *stream));

/* Waits for a thread that is inside gt_chain_end_before_wait. That function uses a stream which the
 * program's call does not name, and which the program may have passed to another thread. So before
 * a stream is captured or destroyed, the caller first makes the change that such a thread checks
 * for, and then calls this. */
void gt_chain_end_await(void);

#endif
