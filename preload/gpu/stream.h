/* The program's streams. Only a handle found here is known to be valid, and so safe to pass to the
 * driver before the program's own call has. Their memory, too, is reused but never freed. */
#ifndef GT_PRELOAD_GPU_STREAM_H
#define GT_PRELOAD_GPU_STREAM_H

#include "preload/gpu/context.h"
#include "preload/record/call_record.h"
#include "preload/timing/events/chain.h"
#include "preload/timing/events/stream_lock.h"
#include "preload/timing/sampler.h"

/* A mark that was submitted, as it was then. The poller may have read it since. */
struct gt_mark_note {
    _Atomic(struct gt_mark *) mark;
    _Atomic(void *) event;
    _Atomic uint64_t call;
};

struct gt_stream {
    _Atomic(void *) key; /* the handle, while it is in the table; default streams never are */
    void *handle;
    uint64_t id, context_id, number;
    enum gt_stream_kind kind;
    struct gt_context *context;
    struct gt_stream *next; /* among the spare ones, or its thread's */

    /* Something has been queued since the last mark that the next work will have to wait for. */
    _Atomic bool unmarked;
    /* How much work elsewhere this stream had to wait for, as of the last mark. */
    _Atomic uint64_t seen_work;
    /* How often a hook has come to queue work, then how many are at it now. */
    _Atomic uint64_t visits;
    /* How often something else was queued. Of two threads' counts one may be lost. */
    _Atomic uint32_t passed_over;
    struct gt_stream_lock turn;
    struct gt_sampler sampler;
    struct gt_chain chain;
    struct gt_mark_note last_mark;
    /* For gates: an earlier mark, and whether the one before it was still to come. */
    struct gt_mark_note checkpoint;
    _Atomic unsigned since_checkpoint;
    _Atomic bool backed_up;
    _Atomic uint64_t open_call; /* the newest, if its event was left out for a dependent launch */
    _Atomic uint64_t name_id;
    uint64_t name_hash;
};

/* Grows whenever something is queued elsewhere that this stream implicitly waits for. */
static inline uint64_t gt_stream_implicit_waits(const struct gt_stream *stream) {
    const struct gt_context *context = stream->context;
    if (stream->kind == GT_STREAM_NON_BLOCKING) {
        return context->barriers;
    }
    return context->barriers +
           (stream->kind == GT_STREAM_LEGACY ? context->blocking_work : context->legacy_work);
}

/* For created streams. Usually lock-free. NULL if it is not known. */
struct gt_stream *gt_stream_find(const void *handle);

/* NULL, here and below, when out of memory. */
struct gt_stream *gt_stream_add(struct gt_context *context, void *handle, enum gt_stream_kind kind,
                                int priority);

struct gt_stream *gt_stream_legacy(struct gt_context *context, void *handle);
struct gt_stream *gt_stream_own(struct gt_context *context, void *handle, struct gt_thread *thread);

/* Before the driver destroys it, since another thread may then be given the same handle. Returns
 * the id that it had, or 0. */
uint64_t gt_stream_end(const void *handle);

void gt_stream_end_all(struct gt_context *context);
void gt_stream_end_own(struct gt_thread *thread);

#endif
