/* gtrace leaves out a kernel's end event when it expects a dependent launch to follow (see
 * chain.h). If none comes, the functions here record that event late. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CHAIN_END_H
#define GT_PRELOAD_TIMING_EVENTS_CHAIN_END_H

#include "preload/gpu/stream.h"
#include "preload/record/call_record.h"

/* Ends the stream's chain by recording the end event that was left out after its last launch, whose
 * call id is `open_call`. Needs the stream lock. Such a late event shows the kernel's end only if
 * the kernel is still running and nothing has been queued behind it. Otherwise no event is
 * recorded, and the next work gets a start mark. */
void gt_chain_end(struct gt_stream *stream, uint64_t open_call);

/* Ends the calling thread's chain, with gt_chain_end if that is safe. It implements
 * gt_timing_before_wait. */
void gt_chain_end_before_wait(const struct gt_call_record *call, const _Atomic long *captures,
                              bool (*is_captured)(const struct gt_stream *stream));

/* Waits, with a timeout, for any thread that is recording an event in gt_chain_end_before_wait.
 * That function uses the stream of an earlier launch, which another thread may be about to capture
 * or destroy. That other thread must first make gt_chain_end_before_wait skip the stream (by
 * raising `captures` or `holds`, or clearing `open_call`), and then call this. */
void gt_chain_end_await(void);

#endif
