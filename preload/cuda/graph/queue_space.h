/* Keeps shadows from filling a stream's queue.
 *
 * The driver queues an ordinary graph as one piece, but one with event nodes node by node, and
 * blocks the caller while the queue is full. If the stream is waiting for something that this
 * thread has yet to do, that is for ever. So the waiting is done here instead, with a time limit.
 * None of these needs a context to be entered. */
#ifndef GT_PRELOAD_CUDA_GRAPH_QUEUE_SPACE_H
#define GT_PRELOAD_CUDA_GRAPH_QUEUE_SPACE_H

#include "preload/gpu/stream.h"

/* How many nodes and events we let a stream have queued. An H200's holds about 1,000. */
enum {
    GT_CU_QUEUE_LIMIT = 800
};

/* Returns whether that many entries now fit, behind earlier shadows and the program's other work.
 * GT_CU_ROOM or more need the stream to be idle. */
bool gt_cu_queue_await_space(struct gt_stream *stream, size_t entries);

/* Just after they were queued. */
void gt_cu_queue_add(struct gt_stream *stream, size_t entries);

#endif
