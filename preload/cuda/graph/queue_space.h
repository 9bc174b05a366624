/* Keeps shadow graphs from filling a stream's queue in the driver.
 *
 * The driver queues an ordinary graph as one entry, but a graph with event nodes node by node, and
 * it blocks the caller while the queue is full. If the stream is waiting for something that the
 * same thread has yet to do, the program hangs. So gtrace estimates how full the queue is, and
 * waits for space itself, with a timeout. These functions make the stream's context current
 * themselves. */
#ifndef GT_PRELOAD_CUDA_GRAPH_QUEUE_SPACE_H
#define GT_PRELOAD_CUDA_GRAPH_QUEUE_SPACE_H

#include "preload/gpu/stream.h"

/* How many nodes and events gtrace lets a stream have queued. An H200's queue holds about 1,000. */
enum {
    GT_CU_QUEUE_LIMIT = 800
};

/* Waits until the stream's queue has space for this many more entries. For GT_CU_QUEUE_LIMIT
 * entries or more, it waits until the stream is idle. Returns false on a timeout or an error. */
bool gt_cu_queue_await_space(struct gt_stream *stream, size_t entries);

/* Call it just after launching a shadow graph that takes this many entries. */
void gt_cu_queue_add(struct gt_stream *stream, size_t entries);

#endif
