/* One call of the program's, from the hook's entry to its return. After a thread's first call, and
 * while its buffer has room, none of this locks, allocates or enters the kernel. */
#ifndef GT_PRELOAD_RECORD_CALL_RECORD_H
#define GT_PRELOAD_RECORD_CALL_RECORD_H

#include "preload/output/queue.h"

enum {
    GT_RECORDS_PER_CALL = 4,
    GT_THREAD_CACHE_SLOTS = 256,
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
    struct gt_stream *streams;      /* its per-thread default streams */
    struct gt_stream *chain_stream; /* where `chain_call` may be part of a chain */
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

struct gt_call_record {
    struct gt_thread *thread;
    uint64_t id, start_ns, end_ns;
    int saved_errno;
    bool lost;
    bool muted; /* it began outside the window, so it is followed but not recorded */
    size_t count;
    struct gt_record records[GT_RECORDS_PER_CALL]; /* the first is the call */
};

/* With gt_reentry_depth raised. NULL, and a loss is counted, if the calling thread can have no
 * buffer. */
struct gt_thread *gt_thread_current(void);

/* With gt_reentry_depth raised. Returns false if the call cannot be recorded. */
bool gt_call_record_open(struct gt_call_record *call);

/* From here on, a reader of the trace sees the call as in flight. */
void gt_call_record_announce(struct gt_call_record *call, uint64_t function);

/* Gives the call its stack, unless stacks are off or it has one. It may change errno. */
void gt_call_record_add_stack(struct gt_call_record *call);

/* Just after the real call. */
void gt_call_record_stop(struct gt_call_record *call);

/* Must come before any gt_call_record_add. */
void gt_call_record_set_result(struct gt_call_record *call, uint64_t result);

/* Returns room for a record of what the call did. The caller sets every field. */
struct gt_record *gt_call_record_add(struct gt_call_record *call, enum gt_record_type type);

/* Returns false if any of the call's records was lost. */
bool gt_call_record_commit(struct gt_call_record *call);

/* In its place, for a call that launched one kernel and has added nothing. */
void gt_call_record_commit_launch(struct gt_call_record *call, struct gt_rec_work work,
                                  const struct gt_rec_launch *launch);

/* In the child of a fork. Async-signal-safe. */
void gt_call_record_reset_after_fork(void);

#endif
