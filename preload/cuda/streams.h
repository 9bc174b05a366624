/* From the stream argument of a call to the stream that it means. */
#ifndef GT_PRELOAD_CUDA_STREAMS_H
#define GT_PRELOAD_CUDA_STREAMS_H

#include "preload/cuda/call.h"

/* Safe for any handle, since an unknown one is never shown to the driver. NULL if unknown. */
struct gt_stream *gt_cu_stream_known(struct gt_cu_call *c, CUstream handle);

/* For a handle that the driver gave or accepted. NULL if it cannot be followed. */
struct gt_stream *gt_cu_stream_valid(struct gt_cu_call *c, CUstream handle);

/* Asked each time, because a stream also joins a capture by waiting for an event. */
bool gt_cu_stream_is_captured(const struct gt_stream *stream);

#endif
