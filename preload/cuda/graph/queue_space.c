#include "preload/cuda/graph/queue_space.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/event_ops.h"
#include "preload/timing/timer.h"

/* Patience shrinks with each wait that runs out, so a program that holds its stream at every step
 * is not delayed at every step, and grows back slowly. */
#define MOST_PATIENCE_NS GT_SECOND
#define LEAST_PATIENCE_NS GT_MS
#define NAP_NS (10 * GT_US)

enum {
    SLOTS = 128,
    ENTRIES_A_CALL = 4, /* at most: a gate, the work and an event at each end */
};

/* A ring of what is queued on one stream, each part with an event behind it. */
struct backlog {
    struct gt_lock lock;
    uint64_t stream_id, context_id;
    uint64_t patience_ns;
    size_t oldest, count, entries;
    uint32_t calls; /* of the stream's, how many are in a part or over */
    struct part {
        CUevent event;
        size_t entries;
    } parts[SLOTS];
};

static struct gt_lock table_lock;
static struct gt_idmap by_stream; /* by address, and so reused as the streams' memory is */

/* Returns it locked, or NULL. */
static struct backlog *backlog_of(const struct gt_stream *stream) {
    gt_lock(&table_lock);
    struct backlog *backlog = gt_idmap_get(&by_stream, (uintptr_t)stream);
    if (!backlog && (backlog = calloc(1, sizeof *backlog)) &&
        !gt_idmap_put(&by_stream, (uintptr_t)stream, backlog)) {
        free(backlog);
        backlog = NULL;
    }
    gt_unlock(&table_lock);
    if (!backlog) {
        return NULL;
    }
    gt_lock(&backlog->lock);
    if (backlog->stream_id != stream->id) {
        for (size_t i = 0; backlog->context_id != stream->context_id && i < SLOTS; i++) {
            backlog->parts[i].event = NULL; /* they go with their own context */
        }
        backlog->stream_id = stream->id;
        backlog->context_id = stream->context_id;
        backlog->patience_ns = MOST_PATIENCE_NS;
        backlog->count = backlog->entries = backlog->calls = 0;
    }
    return backlog;
}

static size_t entries_outside_parts(const struct backlog *backlog, uint32_t calls) {
    return (size_t)(calls - backlog->calls) * ENTRIES_A_CALL;
}

/* Also takes in all that the program has queued since the last. In a full ring, the newest grows.
 */
static bool add_part(struct backlog *backlog, const struct gt_stream *stream, size_t entries) {
    uint32_t calls = gt_timer_count_calls(stream);
    bool full = backlog->count == SLOTS;
    struct part *part = &backlog->parts[(backlog->oldest + backlog->count - full) % SLOTS];
    CUevent event = part->event;
    if ((!event && gt_cu.create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) ||
        gt_cu.record_event(part->event = event, stream->handle) != CUDA_SUCCESS) {
        return false;
    }
    entries += entries_outside_parts(backlog, calls);
    backlog->calls = calls;
    part->entries = entries + (full ? part->entries : 0);
    backlog->entries += entries;
    backlog->count += !full;
    return true;
}

static bool ends_in_time(const struct backlog *backlog, CUevent event) {
    uint64_t deadline_ns = gt_now_ns() + backlog->patience_ns;
    CUresult state;
    while ((state = gt_cu.query_event(event)) == CUDA_ERROR_NOT_READY &&
           gt_now_ns() < deadline_ns) {
        gt_sleep_ns(NAP_NS);
    }
    return state == CUDA_SUCCESS;
}

static bool shrink_to(struct backlog *backlog, size_t most_entries) {
    while (backlog->entries > most_entries) {
        const struct part *part = &backlog->parts[backlog->oldest];
        if (!ends_in_time(backlog, part->event)) {
            uint64_t less_ns = backlog->patience_ns / 8;
            backlog->patience_ns = less_ns > LEAST_PATIENCE_NS ? less_ns : LEAST_PATIENCE_NS;
            return false;
        }
        backlog->entries -= part->entries;
        backlog->oldest = (backlog->oldest + 1) % SLOTS;
        backlog->count--;
    }
    uint64_t more_ns = backlog->patience_ns + backlog->patience_ns / 8;
    backlog->patience_ns = more_ns < MOST_PATIENCE_NS ? more_ns : MOST_PATIENCE_NS;
    return true;
}

static bool make_room(struct backlog *backlog, const struct gt_stream *stream, size_t entries) {
    size_t needed = entries + entries_outside_parts(backlog, gt_timer_count_calls(stream));
    if (needed < GT_CU_QUEUE_LIMIT) {
        return shrink_to(backlog, GT_CU_QUEUE_LIMIT - needed);
    }
    return add_part(backlog, stream, 1) && shrink_to(backlog, 0);
}

bool gt_cu_queue_await_space(struct gt_stream *stream, size_t entries) {
    const struct gt_context *context = stream->context;
    struct backlog *backlog = backlog_of(stream);
    bool fits = false;
    int saved;
    if (!backlog) {
        return false;
    }
    if (gt_cu_ops.enter(context->handle, &saved)) {
        fits = make_room(backlog, stream, entries);
        gt_cu_ops.leave(saved);
    }
    gt_unlock(&backlog->lock);
    return fits;
}

void gt_cu_queue_add(struct gt_stream *stream, size_t entries) {
    const struct gt_context *context = stream->context;
    struct backlog *backlog = backlog_of(stream);
    int saved;
    if (!backlog) {
        return;
    }
    if (gt_cu_ops.enter(context->handle, &saved)) {
        add_part(backlog, stream, entries);
        gt_cu_ops.leave(saved);
    }
    gt_unlock(&backlog->lock);
}
