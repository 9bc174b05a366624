#include "tools/collectives/queues.h"

#include <stdlib.h>

#include "tools/base/numbers.h"

#define HOST UINT64_MAX /* in place of a stream's index */

/* The entries from `front` to just before `back` are one batch, which is running. */
struct gt_stream_queue {
    struct gt_queue_entry *entries;
    size_t count, capacity, front, back;
    const struct gt_stream_facts *stream; /* NULL for the host, or if unknown */
    bool has_work;
};

/* A communicator's latest share, which its next one waits for. */
struct latest {
    const struct gt_stream_queue *queue;
    uint64_t queued_ns;
};

struct process {
    const struct gt_whereabouts *where;
    struct gt_queue_entry *shares;
    size_t count, capacity;
    struct gt_idmap queues; /* by the stream's index */
    struct gt_idmap latest; /* by the share's `end` */
};

static uint64_t stream_of(const struct gt_collective_share *share) {
    return share->state == GT_COLLECTIVE_QUEUED ? share->stream : HOST;
}

/* All that a group has not launched yet is launched together. */
bool gt_shares_run_together(const struct gt_collective_share *a,
                            const struct gt_collective_share *b) {
    return a->batch == b->batch || (stream_of(a) == HOST && stream_of(b) == HOST);
}

void gt_queues_add(struct gt_queues *queues, const struct gt_whereabouts *where,
                   struct gt_queued *collective, const struct gt_collective_share *share) {
    struct process *process =
        gt_item_for(&queues->processes, share->end->member->index, sizeof *process);
    process->where = where;
    process->shares = gt_reserve(process->shares, &process->capacity, process->count + 1,
                                 sizeof *process->shares);
    process->shares[process->count++] =
        (struct gt_queue_entry){collective, share, .queued_ns = share->queued_ns};
}

static struct gt_stream_queue *queue_for(struct process *process, uint64_t stream) {
    struct gt_stream_queue *queue = gt_item_for(&process->queues, stream, sizeof *queue);
    queue->stream = gt_idmap_get(&process->where->streams, stream);
    return queue;
}

static void append(struct gt_stream_queue *queue, struct gt_queue_entry entry) {
    queue->entries = gt_reserve(queue->entries, &queue->capacity, queue->count + 1, sizeof entry);
    queue->entries[queue->count++] = entry;
}

/* Makes a queue wait, from `now_ns`, for what another had been given by `until_ns`. */
static void add_wait(struct gt_stream_queue *queue, uint64_t now_ns,
                     const struct gt_stream_queue *source, uint64_t until_ns) {
    size_t count = 0;
    for (size_t high = source && source != queue ? source->count : 0; count < high;) {
        size_t middle = count + (high - count) / 2;
        if (source->entries[middle].queued_ns <= until_ns) {
            count = middle + 1;
        } else {
            high = middle;
        }
    }
    if (count) {
        append(queue, (struct gt_queue_entry){
                          .queued_ns = now_ns, .source = source, .source_count = count});
    }
}

static bool blocks_legacy(const struct gt_stream_facts *stream) {
    return stream->kind == GT_STREAM_BLOCKING || stream->kind == GT_STREAM_PER_THREAD;
}

static void add_legacy_waits(struct process *process, struct gt_stream_queue *queue,
                             uint64_t now_ns) {
    const struct gt_stream_facts *own = queue->stream;
    size_t position = 0;
    for (const struct gt_stream_queue *other;
         own && (other = gt_next_item(&process->queues, &position));) {
        if (other->stream && other->stream->context == own->context &&
            (own->kind == GT_STREAM_LEGACY
                 ? blocks_legacy(other->stream)
                 : other->stream->kind == GT_STREAM_LEGACY && blocks_legacy(own))) {
            add_wait(queue, now_ns, other, now_ns);
        }
    }
}

static void add_holdup(struct process *process, const struct gt_holdup *holdup) {
    struct gt_stream_queue *queue = queue_for(process, holdup->stream);
    if (holdup->work) {
        add_legacy_waits(process, queue, holdup->queued_ns);
        append(queue,
               (struct gt_queue_entry){.work = holdup->work, .queued_ns = holdup->queued_ns});
        queue->has_work = true;
    } else {
        add_wait(queue, holdup->queued_ns, gt_idmap_get(&process->queues, holdup->source),
                 holdup->source_ns);
    }
}

/* Adds the batch that begins with this share, and returns where the next begins. */
static size_t add_batch(struct process *process, size_t first) {
    const struct gt_collective_share *share = process->shares[first].share;
    struct gt_stream_queue *queue = queue_for(process, stream_of(share));
    size_t end = first;
    add_legacy_waits(process, queue, share->queued_ns);
    for (; end < process->count && gt_shares_run_together(share, process->shares[end].share);
         end++) {
        if (stream_of(share) != HOST) {
            struct latest *latest = gt_item_for(
                &process->latest, (uintptr_t)process->shares[end].share->end, sizeof *latest);
            add_wait(queue, share->queued_ns, latest->queue, latest->queued_ns);
            *latest = (struct latest){queue, share->queued_ns};
        }
    }
    for (size_t i = first; i < end; i++) {
        append(queue, process->shares[i]);
    }
    return end;
}

static int by_turn(const void *left, const void *right) {
    const struct gt_collective_share *a = ((const struct gt_queue_entry *)left)->share;
    const struct gt_collective_share *b = ((const struct gt_queue_entry *)right)->share;
    int order = gt_compare(stream_of(a) == HOST, stream_of(b) == HOST);
    order = order ? order : gt_compare(a->queued_ns, b->queued_ns);
    return order ? order : gt_compare(a->call_id, b->call_id);
}

void gt_queues_link(struct gt_queues *queues) {
    size_t position = 0;
    for (struct process *process; (process = gt_next_item(&queues->processes, &position));) {
        const struct gt_whereabouts *where = process->where;
        qsort(process->shares, process->count, sizeof *process->shares, by_turn);
        for (size_t share = 0, holdup = 0;
             share < process->count || holdup < where->holdup_count;) {
            if (holdup < where->holdup_count &&
                (share == process->count ||
                 where->holdups[holdup].queued_ns < process->shares[share].queued_ns)) {
                add_holdup(process, &where->holdups[holdup++]);
            } else {
                share = add_batch(process, share);
            }
        }
    }
}

static bool is_over(const struct gt_queue_entry *entry) {
    return entry->source ? entry->source->front >= entry->source_count
                         : entry->collective && entry->collective->is_retired;
}

static void start_batch(struct gt_stream_queue *queue) {
    const struct gt_collective_share *first = queue->entries[queue->back].share;
    queue->back += !first;
    for (; first && queue->back < queue->count; queue->back++) {
        const struct gt_queue_entry *entry = &queue->entries[queue->back];
        if (!entry->share || !gt_shares_run_together(first, entry->share)) {
            return;
        }
        entry->collective->is_retired = !--entry->collective->away && entry->collective->may_retire;
    }
}

static bool advance(struct gt_stream_queue *queue) {
    size_t before = queue->front + queue->back;
    while (queue->front < queue->count) {
        if (queue->front == queue->back) {
            start_batch(queue);
        }
        if (!is_over(&queue->entries[queue->front])) {
            break;
        }
        queue->front++;
    }
    return queue->front + queue->back != before;
}

static bool rewind_queue(struct gt_stream_queue *queue) {
    queue->front = queue->back = 0;
    return false;
}

static bool for_each_queue(struct gt_queues *queues, bool (*step)(struct gt_stream_queue *)) {
    bool has_moved = false;
    size_t position = 0;
    for (struct process *process; (process = gt_next_item(&queues->processes, &position));) {
        size_t inner = 0;
        for (struct gt_stream_queue *queue; (queue = gt_next_item(&process->queues, &inner));) {
            has_moved |= step(queue);
        }
    }
    return has_moved;
}

void gt_queues_play(struct gt_queues *queues) {
    for_each_queue(queues, rewind_queue);
    while (for_each_queue(queues, advance)) {
    }
}

/* A wait is only ever for entries that were added before it, so this ends. */
static const struct gt_queue_entry *running_for(const struct gt_stream_queue *queue) {
    for (; queue && queue->front < queue->count; queue = queue->entries[queue->front].source) {
        if (!queue->entries[queue->front].source) {
            return &queue->entries[queue->front];
        }
    }
    return NULL;
}

const struct gt_queue_entry *gt_queues_ahead_of(const struct gt_queues *queues,
                                                const struct gt_collective_share *share) {
    const struct process *process = gt_idmap_get(&queues->processes, share->end->member->index);
    return process ? running_for(gt_idmap_get(&process->queues, stream_of(share))) : NULL;
}

/* A trace does not say which stream an unfinished call waits for. So this takes a stream in which
 * the program's other work is held up, or else that of the communicator, or else, if the host waits
 * for the GPU at all, the one that was used last. A collective that nothing waits for, such as a
 * receive that was posted early, holds no rank up. */
const struct gt_queue_entry *gt_queues_holding(const struct gt_queues *queues,
                                               const struct gt_comm_rank *end) {
    const struct process *process = gt_idmap_get(&queues->processes, end->member->index);
    if (!process) {
        return NULL;
    }
    const struct gt_queue_entry *found = running_for(gt_idmap_get(&process->queues, HOST));
    if (found) {
        return found;
    }
    const struct latest *own = gt_idmap_get(&process->latest, (uintptr_t)end);
    int best = 0;
    uint64_t latest_ns = 0;
    size_t position = 0;
    for (const struct gt_stream_queue *queue;
         (queue = gt_next_item(&process->queues, &position));) {
        const struct gt_queue_entry *running = running_for(queue);
        if (!running ||
            (end->has_device && queue->stream && queue->stream->device != end->device)) {
            continue;
        }
        int worth = queue->has_work              ? 3
                    : own && queue == own->queue ? 2
                                                 : process->where->waits_for_gpu;
        uint64_t used_ns = queue->entries[queue->count - 1].queued_ns;
        if (worth > best || (worth && worth == best && used_ns > latest_ns)) {
            found = running;
            best = worth;
            latest_ns = used_ns;
        }
    }
    return found;
}

const struct gt_queue_entry *gt_queues_beside(const struct gt_queues *queues,
                                              const struct gt_collective_share *share) {
    const struct process *process = gt_idmap_get(&queues->processes, share->end->member->index);
    size_t position = 0;
    for (const struct gt_stream_queue *queue;
         process && stream_of(share) != HOST &&
         (queue = gt_next_item(&process->queues, &position));) {
        const struct gt_queue_entry *running = running_for(queue);
        if (running && running->work && running->queued_ns < share->call_start_ns &&
            queue->stream && queue->stream->device == share->end->device) {
            return running;
        }
    }
    return NULL;
}

static void free_queue(void *queue) {
    free(((struct gt_stream_queue *)queue)->entries);
    free(queue);
}

static void free_process(void *value) {
    struct process *process = value;
    gt_idmap_clear(&process->queues, free_queue);
    gt_idmap_clear(&process->latest, free);
    free(process->shares);
    free(process);
}

void gt_queues_free(struct gt_queues *queues) {
    gt_idmap_clear(&queues->processes, free_process);
}
