/* Ends a chain of dependent launches whose last event was left out in vain. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CLOSING_H
#define GT_PRELOAD_TIMING_EVENTS_CLOSING_H

#include "preload/gpu/stream.h"

/* With the stream's turn. A late event still tells the chain's end, if that is yet to come. */
void gt_closing_end_chain(struct gt_stream *stream, uint64_t call);

/* Before a call that waits for the GPU, on a thread whose `chain_stream` is set: its chain of
 * dependent launches is over. `captures` counts those that are open or about to be. */
typedef bool gt_capture_test(const struct gt_stream *stream);
void gt_closing_before_wait(const struct gt_call_record *call_record, const _Atomic long *captures,
                            gt_capture_test *is_captured);

#endif
