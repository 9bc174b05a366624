#include "tools/live/queue.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

enum {
    FEWEST_ITEMS = 256,
    MOST_ITEMS = 1 << 18,
};

struct key {
    uint64_t time_ns;
    size_t index;
};

static size_t end_of_run(const struct key *keys, size_t at, size_t count) {
    while (++at < count && keys[at - 1].time_ns <= keys[at].time_ns) {
    }
    return at < count ? at : count;
}

/* Merges the runs that are in order already, which are long. Returns `keys` or `spare`. */
static struct key *sort(struct key *keys, struct key *spare, size_t count) {
    while (end_of_run(keys, 0, count) < count) {
        for (size_t out = 0; out < count;) {
            size_t left = out;
            size_t middle = end_of_run(keys, left, count);
            size_t end = end_of_run(keys, middle, count);
            for (size_t right = middle; out < end; out++) {
                bool takes_left =
                    right == end || (left < middle && keys[left].time_ns <= keys[right].time_ns);
                spare[out] = keys[takes_left ? left++ : right++];
            }
        }
        struct key *merged = spare;
        spare = keys;
        keys = merged;
    }
    return keys;
}

/* Hands on up to `most` items from before `until_ns`. */
static void drain(struct gt_time_queue *queue, uint64_t until_ns, size_t most) {
    size_t bytes = queue->item_bytes;
    size_t count = 0;
    struct key *keys = gt_allocated(malloc((2 * queue->count + 1) * sizeof *keys));
    for (size_t i = 0; i < queue->count; i++) {
        keys[count] = (struct key){queue->times[i], i};
        count += queue->times[i] < until_ns;
    }
    const struct key *sorted = sort(keys, keys + count, count);
    for (size_t i = 0; i < count && i < most; i++) {
        queue->take(queue->user, queue->items + sorted[i].index * bytes);
        queue->times[sorted[i].index] = UINT64_MAX;
    }
    free(keys);
    size_t kept = 0;
    for (size_t at = 0, end; count && at < queue->count; at = end + 1) {
        for (end = at; end < queue->count && queue->times[end] != UINT64_MAX; end++) {
            queue->times[kept + end - at] = queue->times[end];
        }
        if (end > at) {
            memmove(queue->items + kept * bytes, queue->items + at * bytes, (end - at) * bytes);
            kept += end - at;
        }
    }
    queue->count = count ? kept : queue->count;
}

static void resize(struct gt_time_queue *queue, size_t capacity) {
    queue->capacity = capacity;
    queue->items = gt_allocated(reallocarray(queue->items, capacity, queue->item_bytes));
    queue->times = gt_allocated(reallocarray(queue->times, capacity, sizeof *queue->times));
}

void *gt_time_queue_add(struct gt_time_queue *queue, uint64_t time_ns) {
    if (queue->count == MOST_ITEMS) {
        drain(queue, UINT64_MAX, MOST_ITEMS / 2);
    }
    if (queue->count == queue->capacity) {
        resize(queue, queue->capacity ? 2 * queue->capacity : FEWEST_ITEMS);
    }
    queue->times[queue->count] = time_ns < UINT64_MAX ? time_ns : UINT64_MAX - 1;
    return queue->items + queue->count++ * queue->item_bytes;
}

void gt_time_queue_drain(struct gt_time_queue *queue, uint64_t until_ns) {
    if (queue->capacity > FEWEST_ITEMS && queue->count < queue->capacity / 16) {
        resize(queue, queue->capacity / 2);
    }
    drain(queue, until_ns, SIZE_MAX);
}

void gt_time_queue_free(struct gt_time_queue *queue) {
    free(queue->items);
    free(queue->times);
    queue->items = NULL;
    queue->times = NULL;
    queue->count = queue->capacity = 0;
}
