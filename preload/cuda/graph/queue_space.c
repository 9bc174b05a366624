#include "preload/cuda/graph/queue_space.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/event_ops.h"
#include "preload/timing/timer.h"

/* The bounds of a stream's timeout for queue space. The timeout shrinks quickly each time it
 * expires, and grows back slowly. So a program that blocks its own stream in every iteration is not
 * delayed by the longest timeout each time. */
#define MAX_TIMEOUT_NS GT_SECOND
#define MIN_TIMEOUT_NS GT_MS
#define POLL_NS (10 * GT_US)

enum {
    SLOTS = 128,
    ENTRIES_PER_CALL = 4, /* at most: a gate, the work, and an event before and after it */
};

/* An estimate of what one stream has queued, as a ring buffer of batches. An event follows each
 * batch on the stream, and tells when the batch has left the queue. */
struct stream_queue {
    struct gt_lock lock;
    uint64_t stream_id, context_id;
    uint64_t timeout_ns;
    size_t oldest, count; /* the ring buffer's first slot and length */
    size_t entries;       /* the sum over its batches */
    uint32_t calls;       /* gt_timer_count_calls when the newest batch was added */
    struct batch {
        CUevent event;
        size_t entries;
    } batches[SLOTS];
};

static struct gt_lock table_lock;
/* Each stream's stream_queue, by the address of its gt_stream. When a gt_stream is reused for
 * another stream, lock_queue resets its stream_queue. */
static struct gt_idmap by_stream;

/* Returns the stream's queue with its lock held, or NULL when out of memory. */
static struct stream_queue *lock_queue(const struct gt_stream *stream) {
    gt_lock(&table_lock);
    struct stream_queue *queue = gt_idmap_get(&by_stream, (uintptr_t)stream);
    if (!queue && (queue = calloc(1, sizeof *queue)) &&
        !gt_idmap_put(&by_stream, (uintptr_t)stream, queue)) {
        free(queue);
        queue = NULL;
    }
    gt_unlock(&table_lock);
    if (!queue) {
        return NULL;
    }
    gt_lock(&queue->lock);
    if (queue->stream_id != stream->id) {
        for (size_t i = 0; queue->context_id != stream->context_id && i < SLOTS; i++) {
            queue->batches[i].event = NULL; /* these events belong to the earlier context */
        }
        queue->stream_id = stream->id;
        queue->context_id = stream->context_id;
        queue->timeout_ns = MAX_TIMEOUT_NS;
        queue->count = queue->entries = queue->calls = 0;
    }
    return queue;
}

static size_t entries_since_last_batch(const struct stream_queue *queue, uint32_t calls) {
    return (size_t)(calls - queue->calls) * ENTRIES_PER_CALL;
}

/* Adds a batch of `entries`, plus whatever the program has queued since the last batch. If the ring
 * buffer is full, the newest batch is extended instead. */
static bool add_batch(struct stream_queue *queue, const struct gt_stream *stream, size_t entries) {
    uint32_t calls = gt_timer_count_calls(stream);
    bool full = queue->count == SLOTS;
    struct batch *batch = &queue->batches[(queue->oldest + queue->count - full) % SLOTS];
    CUevent event = batch->event;
    if ((!event && gt_cu.create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) ||
        gt_cu.record_event(batch->event = event, stream->handle) != CUDA_SUCCESS) {
        return false;
    }
    entries += entries_since_last_batch(queue, calls);
    queue->calls = calls;
    batch->entries = entries + (full ? batch->entries : 0);
    queue->entries += entries;
    queue->count += !full;
    return true;
}

static bool ends_in_time(const struct stream_queue *queue, CUevent event) {
    uint64_t deadline_ns = gt_now_ns() + queue->timeout_ns;
    CUresult state;
    while ((state = gt_cu.query_event(event)) == CUDA_ERROR_NOT_READY &&
           gt_now_ns() < deadline_ns) {
        gt_sleep_ns(POLL_NS);
    }
    return state == CUDA_SUCCESS;
}

static bool shrink_to(struct stream_queue *queue, size_t max_entries) {
    while (queue->entries > max_entries) {
        const struct batch *batch = &queue->batches[queue->oldest];
        if (!ends_in_time(queue, batch->event)) {
            uint64_t less_ns = queue->timeout_ns / 8;
            queue->timeout_ns = less_ns > MIN_TIMEOUT_NS ? less_ns : MIN_TIMEOUT_NS;
            return false;
        }
        queue->entries -= batch->entries;
        queue->oldest = (queue->oldest + 1) % SLOTS;
        queue->count--;
    }
    uint64_t more_ns = queue->timeout_ns + queue->timeout_ns / 8;
    queue->timeout_ns = more_ns < MAX_TIMEOUT_NS ? more_ns : MAX_TIMEOUT_NS;
    return true;
}

static bool await_space(struct stream_queue *queue, const struct gt_stream *stream,
                        size_t entries) {
    size_t needed = entries + entries_since_last_batch(queue, gt_timer_count_calls(stream));
    if (needed < GT_CU_QUEUE_LIMIT) {
        return shrink_to(queue, GT_CU_QUEUE_LIMIT - needed);
    }
    return add_batch(queue, stream, 1) && shrink_to(queue, 0);
}

bool gt_cu_queue_await_space(struct gt_stream *stream, size_t entries) {
    const struct gt_context *context = stream->context;
    struct stream_queue *queue = lock_queue(stream);
    bool fits = false;
    int saved;
    if (!queue) {
        return false;
    }
    if (gt_cu_ops.enter(context->handle, &saved)) {
        fits = await_space(queue, stream, entries);
        gt_cu_ops.leave(saved);
    }
    gt_unlock(&queue->lock);
    return fits;
}

void gt_cu_queue_add(struct gt_stream *stream, size_t entries) {
    const struct gt_context *context = stream->context;
    struct stream_queue *queue = lock_queue(stream);
    int saved;
    if (!queue) {
        return;
    }
    if (gt_cu_ops.enter(context->handle, &saved)) {
        add_batch(queue, stream, entries);
        gt_cu_ops.leave(saved);
    }
    gt_unlock(&queue->lock);
}
