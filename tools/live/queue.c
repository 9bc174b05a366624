#include "tools/live/queue.h"

#include <limits.h>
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

static size_t end_of_run(const struct key *keys, size_t count) {
    size_t at = 0;
    while (++at < count && keys[at - 1].time_ns <= keys[at].time_ns) {
    }
    return at < count ? at : count;
}

/* Merges keys[0, middle) and keys[middle, end), which are each in order. Only the part in which
 * they overlap is moved, and that is usually short. */
static void merge(struct key *keys, size_t middle, size_t end, struct key *spare) {
    size_t out = middle;
    while (out && keys[out - 1].time_ns > keys[middle].time_ns) {
        out--;
    }
    const struct key *left = memcpy(spare, keys + out, (middle - out) * sizeof *keys);
    const struct key *left_end = left + (middle - out);
    for (size_t right = middle; left < left_end; keys[out++] = *left++) {
        while (right < end && keys[right].time_ns < left->time_ns) {
            keys[out++] = keys[right++];
        }
    }
}

/* Sorts the runs that begin at `keys`, up to 2 to the power of `depth` of them. A run is a part
 * that is in order already. Returns the number of keys in those runs. */
static size_t sort_runs(struct key *keys, size_t count, unsigned depth, struct key *spare) {
    size_t sorted = end_of_run(keys, count);
    for (unsigned level = 0; level < depth && sorted < count; level++) {
        size_t more = sort_runs(keys + sorted, count - sorted, level, spare);
        merge(keys, sorted, sorted + more, spare);
        sorted += more;
    }
    return sorted;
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
    sort_runs(keys, count, UINT_MAX, keys + count);
    for (size_t i = 0; i < count && i < most; i++) {
        queue->take(queue->user, queue->items + keys[i].index * bytes);
        queue->times[keys[i].index] = UINT64_MAX;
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
