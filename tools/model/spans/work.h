/* What one call queued, from its record until its operations are handed on. */
#ifndef GT_TOOLS_MODEL_SPANS_WORK_H
#define GT_TOOLS_MODEL_SPANS_WORK_H

#include "tools/model/spans/definitions.h"
#include "tools/model/spans/typical.h"

/* What only a graph launch has. */
struct gt_graph_launch {
    struct gt_plan *plan; /* NULL if its nodes are not known */
    enum gt_node_timing node_timing;
    int64_t *marks_gpu_ns;
    size_t mark_count, mark_capacity;
};

/* Untimed operations on one stream that nothing shows to be over. */
struct gt_unknown {
    uint64_t count;
    struct gt_op first, last;
};

struct gt_work {
    struct gt_stream_entry *stream;
    uint8_t timing, flags;
    bool has_start_mark, has_end_mark, indexed;
    uint64_t stall_ns, expected_ops;
    int64_t start_mark_gpu_ns, end_mark_gpu_ns;
    uint64_t gaps_at_call, gaps_at_mark; /* how many had come */
    uint64_t deadline_ns;                /* the return of the first call that waited for it, or 0 */
    struct gt_likeness likeness;         /* only where some work may need it */
    struct gt_graph_launch *graph;
    struct gt_unknown *followers; /* those between it and the next work on its lane, or NULL */
    struct gt_op *ops;            /* `&single` until there are two */
    size_t op_count, op_capacity;
    struct gt_work *previous, *next; /* on its lane */
    struct gt_work *next_queued;     /* in a gt_work_queue, or among the spare ones */
    struct gt_work *next_in_bucket;
    struct gt_op single; /* its call is set from the start */
};

static inline const struct gt_call *gt_work_call(const struct gt_work *work) {
    return &work->single.call;
}

/* Thousands are in flight, more than a cache holds, but each list is walked in order. Takes NULL.
 */
static inline void gt_work_prefetch(const struct gt_work *work) {
    enum {
        CACHE_LINE_BYTES = 64
    };
#pragma GCC unroll 8
    for (size_t at = 0; work && at < sizeof *work; at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)work + at);
    }
}

static inline void gt_work_enqueue(struct gt_work_queue *queue, struct gt_work *work) {
    work->next_queued = NULL;
    *(queue->first ? &queue->last->next_queued : &queue->first) = work;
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

/* Owns the work, and finds by call that which may get marks. All zeros is empty. */
struct gt_works {
    struct gt_work **buckets;
    size_t bucket_count, indexed;
    struct gt_work *spare;
};

/* Zeroed, but for the call. */
struct gt_work *gt_works_make(struct gt_works *works, const struct gt_call *call, bool indexed);
struct gt_work *gt_works_find(const struct gt_works *works, uint64_t call);
void gt_works_recycle(struct gt_works *works, struct gt_work *work);

/* Once all have been recycled. */
void gt_works_free(struct gt_works *works);

#endif
