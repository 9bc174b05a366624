/* A hook's side of a mark: out of the pool, onto a stream, and over to the poller. */
#ifndef GT_PRELOAD_TIMING_EVENTS_MARKS_H
#define GT_PRELOAD_TIMING_EVENTS_MARKS_H

#include "preload/gpu/stream.h"

/* Returns NULL with the cause in `timing`. */
struct gt_mark *gt_marks_take(struct gt_context *context, enum gt_timing_status *timing);

bool gt_marks_record(struct gt_stream *stream, struct gt_mark *mark);

/* Only after its call is committed, so that the trace has a call before its marks. */
void gt_marks_submit(struct gt_stream *stream, struct gt_mark *mark, enum gt_mark_role role,
                     uint64_t call);

#endif
