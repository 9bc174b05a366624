/* Work is all that one call queued on a stream. A gt_work holds it from its WORK record until its
 * operations have gone to the visitor. This module allocates work, and finds it by call id. */
#ifndef GT_TOOLS_MODEL_SPANS_WORK_H
#define GT_TOOLS_MODEL_SPANS_WORK_H

#include "tools/model/spans/definitions.h"
#include "tools/model/spans/saved_work.h"

/* The extra state of work that is a graph launch. */
struct gt_graph_launch {
    struct gt_plan *plan; /* NULL if its nodes are not known */
    enum gt_node_timing node_timing;
    /* The GPU times of the node marks that have arrived; a gt_node holds indexes into this
     * array. */
    int64_t *marks_gpu_ns;
    size_t mark_count, mark_capacity;
    bool has_stamps; /* those marks are stamps, and not events */
};

/* A run of untimed operations on one stream that are not known to have finished. Only the first and
 * the last are kept. */
struct gt_untimed_run {
    uint64_t count;
    uint64_t ns; /* their inferred durations together, as gt_stream_work_expected_ns has them */
    struct gt_op first, last;
};

struct gt_work {
    struct gt_stream_entry *stream;
    uint8_t timing; /* enum gt_timing_status */
    uint16_t flags; /* enum gt_work_flag */
    bool has_start_mark, has_end_mark;
    bool start_is_stamp, end_is_stamp;
    bool runs_collectives; /* see batches.h */
    bool indexed;          /* the work is in the hash table of gt_works */
    uint64_t stall_ns;     /* how long recording the end mark took, if that was unusually long */
    uint64_t expected_ops;
    int64_t start_mark_gpu_ns, end_mark_gpu_ns;
    int64_t last_stamp_gpu_ns; /* the latest of its stamps, or 0 */
    /* How many GAP records came before the WORK record, and before the end mark. */
    uint64_t gaps_at_call, gaps_at_mark;
    uint64_t deadline_ns;        /* when the first call that waited for the work returned, or 0 */
    struct gt_likeness likeness; /* zeros until the resolver needs it */
    struct gt_graph_launch *graph;
    struct gt_saved_work *saved; /* NULL except in a saved part */
    struct gt_turn *turn;        /* see inferred_spans.h; may be NULL */
    /* The untimed operations queued between this work and the next pending work, or NULL. */
    struct gt_untimed_run *followers;
    struct gt_op *ops; /* points to `single` until there is a second operation */
    size_t op_count, op_capacity;
    struct gt_work *previous, *next; /* the neighbours in the stream's list of pending work */
    struct gt_work *next_queued;     /* the next work in a gt_work_queue, or in the free list */
    struct gt_work *next_in_bucket;
    /* The first operation; its `call` is set even before the operation's record arrives. */
    struct gt_op single;
};

static inline const struct gt_call *gt_work_call(const struct gt_work *work) {
    return &work->single.call;
}

static inline bool gt_work_is_copy(const struct gt_work *work) {
    return work->op_count && work->single.kind == GT_OP_COPY;
}

/* Prefetches `item`, which may be NULL. Callers pass the next item of the list that they are
 * walking, which is seldom in the CPU's cache because thousands are pending at once. */
static inline void gt_prefetch(const void *item, size_t bytes) {
    enum {
        CACHE_LINE_BYTES = 64
    };
#pragma GCC unroll 8
    for (size_t at = 0; item && at < bytes; at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)item + at);
    }
}

static inline void gt_work_prefetch(const struct gt_work *work) {
    gt_prefetch(work, sizeof *work);
}

static inline void gt_work_enqueue(struct gt_work_queue *queue, struct gt_work *work) {
    work->next_queued = NULL;
    if (queue->first) {
        queue->last->next_queued = work;
    } else {
        queue->first = work;
    }
    queue->last = work;
    queue->count++;
}

static inline struct gt_work *gt_work_dequeue(struct gt_work_queue *queue) {
    struct gt_work *work = queue->first;
    queue->first = work->next_queued;
    queue->count--;
    gt_work_prefetch(queue->first);
    return work;
}

/* The allocator of gt_work. It has a free list, and a hash table by call id of the work that later
 * records must find. A zeroed gt_works is empty. */
struct gt_works {
    struct gt_work **buckets;
    size_t bucket_count, indexed;
    struct gt_work *free_list;
};

/* Returns work that has its call and no operations yet. gt_works_find can find the work only if
 * `indexed` is set. */
struct gt_work *gt_works_make(struct gt_works *works, const struct gt_call *call, bool indexed);
struct gt_work *gt_works_find(const struct gt_works *works, uint64_t call);
void gt_works_recycle(struct gt_works *works, struct gt_work *work);

/* Frees the allocator's memory. All work must have been recycled first. */
void gt_works_free(struct gt_works *works);

#endif
