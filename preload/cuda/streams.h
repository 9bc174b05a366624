/* From the stream argument of a call to the stream that it means. */
#ifndef GT_PRELOAD_CUDA_STREAMS_H
#define GT_PRELOAD_CUDA_STREAMS_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* See gt_api. */
struct gt_stream *gt_cu_stream_known(struct gt_hook_call *c, void *handle);
struct gt_stream *gt_cu_stream_valid(struct gt_hook_call *c, void *handle);
bool gt_cu_stream_is_captured(const struct gt_stream *stream);

/* For a handle that the program names, which may be anything. NULL if it is not known. */
struct gt_stream *gt_cu_stream_for_naming(const void *handle);

#endif
