/* Ties collectives to the kernels and copies that run them. A batch is what one communicator was
 * given in one group, or in one call outside any. The library does not say which work is a batch's.
 * It is the work that goes to one of the batch's streams while the library is launching it: from
 * the thread inside the library or, for a non-blocking communicator, from another thread.
 *
 * Call these functions with gt_reentry_depth raised. Thread-safe. */
#ifndef GT_PRELOAD_COLLECTIVES_BATCHES_H
#define GT_PRELOAD_COLLECTIVES_BATCHES_H

#include "preload/collectives/communicators.h"
#include "preload/gpu/stream.h"
#include "preload/record/call_record.h"

struct gt_new_collective {
    struct gt_rec_collective record; /* without its batch and sequence */
    const struct gt_communicator_facts *communicator;
    const void *group; /* stands for the thread's groups in one copy of the library */
    bool is_captured;  /* its stream is part of a graph capture */
    bool is_muted;     /* the recording window is closed */
};

/* Adds a collective to the calling thread's batch for its communicator. Unless it is captured, this
 * numbers and records it. */
void gt_batches_add(struct gt_thread *thread, const struct gt_new_collective *collective);

/* Call these two around the real function. Work that the thread queues in between is for the
 * group's batch of this communicator, or for all its batches if that is 0. `is_last` says that the
 * call ends the outermost group, or is in none. `result` is the id of an error, or 0.
 *
 * The last call ends the group's batches, unless it says that they are still `in_progress`. */
void gt_batches_enter(const void *group, uint64_t communicator, bool is_last);
void gt_batches_leave(struct gt_thread *thread, uint64_t result, bool in_progress);

/* Ends the communicator's batch that was left in progress before the call with the id `poll`. */
void gt_batches_finish(struct gt_thread *thread, uint64_t communicator, uint64_t poll,
                       uint64_t result);

/* Forgets the communicator's batch that is in progress. Unless it has work, it never ends. */
void gt_batches_drop(struct gt_thread *thread, uint64_t communicator);

/* Call it before a call queues a kernel, copy or memset on a stream that is not being captured. If
 * the work is a batch's, this records that. Returns whether --timing=sampled must time the work. */
bool gt_batches_tie_work(const struct gt_call_record *call, const struct gt_stream *stream);

/* Returns the `collectives` field for a node that a call has just added to the stream's capture. */
uint64_t gt_batches_tie_node(const struct gt_stream *stream);

/* Returns whether the handle stands for a default stream, in both CUDA and HIP. */
static inline bool gt_is_default_stream(uint64_t handle) {
    return handle <= 2;
}

#endif
