/* What gtrace keeps for each of the program's threads. */
#ifndef GT_PRELOAD_RECORD_THREAD_H
#define GT_PRELOAD_RECORD_THREAD_H

#include "preload/output/queue.h"

enum {
    GT_THREAD_CACHE_SLOTS = 256
};

/* A thread, for others that record on its behalf. */
struct gt_identity {
    uint64_t tid;
    char name[17];
    _Atomic uint64_t id;
};

/* The id of its definition, which this may make. */
uint64_t gt_identity_id(struct gt_identity *identity);
void gt_identity_copy(struct gt_identity *to, const struct gt_identity *from);

/* Fills it in for the calling thread, whose calls have the same id until this is given NULL.
 * Async-signal-safe. */
void gt_identity_share(struct gt_identity *identity);

/* Passes to another thread, with its buffer, when its own ends. */
struct gt_thread {
    struct gt_queue *queue;
    uint64_t id;
    struct gt_stream *streams;                     /* its per-thread default streams */
    void (*end_streams)(struct gt_thread *thread); /* set if `streams` is; runs at thread exit */
    struct gt_stream *chain_stream;                /* where `chain_call` may be part of a chain */
    uint64_t chain_call;
    uint64_t launches, next_stack; /* the launch with that number gets a stack */
    uint64_t launched_ns, pauses;  /* its newest launch, and how many followed a pause */
    struct gt_thread *next_spare;
    /* For back ends: ids of kernels, valid while the generation is. */
    struct gt_cached_id {
        const void *handle;
        uint64_t generation, context, id;
    } cache[GT_THREAD_CACHE_SLOTS];
};

/* With gt_reentry_depth raised. NULL, and a loss is counted, if the calling thread can have no
 * buffer. */
struct gt_thread *gt_thread_current(void);

/* In the child of a fork. Async-signal-safe. */
void gt_thread_reset_after_fork(void);

#endif
