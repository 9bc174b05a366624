/* The state that gtrace keeps for each of the program's threads: its identity in the trace and,
 * once it records something, its buffer and caches. */
#ifndef GT_PRELOAD_RECORD_THREAD_H
#define GT_PRELOAD_RECORD_THREAD_H

#include "preload/output/queue.h"

enum {
    GT_THREAD_CACHE_SLOTS = 256
};

/* What a THREAD definition needs. It lets a thread be defined later, or by another thread that
 * records on its behalf. */
struct gt_identity {
    uint64_t tid;
    char name[17];
    _Atomic uint64_t id; /* caches the result of gt_identity_id */
};

/* Returns the id of the thread's definition, and records the definition first if needed. */
uint64_t gt_identity_id(struct gt_identity *identity);
void gt_identity_copy(struct gt_identity *to, const struct gt_identity *from);

/* Fills in `identity` for the calling thread, and makes the thread's API calls use the same
 * definition, so that they and its annotations have one thread id. Call it with NULL before
 * `identity` is freed. Async-signal-safe. */
void gt_identity_share(struct gt_identity *identity);

/* Returns whether the calling thread has such an identity, as it does once it has annotated. */
bool gt_identity_is_shared(void);

/* The recording state of one thread, which only that thread uses. When the thread ends, the
 * structure and its buffer go on a free list, for a later thread to reuse. */
struct gt_thread {
    struct gt_queue *queue;
    uint64_t id;               /* of the thread's definition */
    struct gt_stream *streams; /* its per-thread default streams */
    /* Runs at thread exit if `streams` is not NULL, to end those streams. */
    void (*end_streams)(struct gt_thread *thread);
    /* For stack sampling: the number of launches so far, and the number of the next launch to get a
     * stack. */
    uint64_t launches, next_stack_launch;
    /* For stack sampling: the time of the latest launch, and how many launches have come after a
     * pause (see hook/stack_policy.c). */
    uint64_t last_launch_ns, pauses;
    struct gt_operator_cache *operators; /* torch/operators.c makes it on first use */
    struct gt_thread *next_free;
    /* Caches the ids of kernels, by handle and context. hook/kernels.c invalidates all entries by
     * advancing its generation. */
    struct gt_cached_id {
        const void *handle;
        uint64_t generation, context, id;
    } cache[GT_THREAD_CACHE_SLOTS];
};

/* Returns the calling thread's state, and creates it on first use. If the thread cannot get a
 * buffer, it counts a lost call and returns NULL. The caller must have raised gt_reentry_depth. */
struct gt_thread *gt_thread_current(void);

/* Call it in the child of a fork, to drop the states that use the parent's buffers.
 * Async-signal-safe. */
void gt_thread_reset_after_fork(void);

#endif
