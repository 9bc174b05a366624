#include "tools/query/time_order.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/sorter.h"
#include "tools/base/span_union.h"

enum {
    RUN_BYTES = 8 << 20
};

/* An event that has started, and the meters' readings then. */
struct running {
    struct gt_event event;
    struct gt_overlap before;
};

struct gt_time_order {
    struct gt_sites *sites;
    struct gt_sorter *sorter;
    struct gt_event *newest;

    const struct gt_time_order_visitor *visitor;
    struct gt_idmap kernels; /* a gt_span_union for each device */
    struct gt_span_union busy, syncs;
    uint64_t copies;      /* that are running */
    uint64_t dealt_ns;    /* of the waits' time */
    double share_ns;      /* what a copy that always ran would have got of that */
    struct running *heap; /* the one that ends first is first */
    size_t count, capacity;
};

struct gt_time_order *gt_time_order_new(struct gt_spill *spill, struct gt_sites *sites) {
    struct gt_time_order *playback = gt_alloc(sizeof *playback);
    playback->sites = sites;
    playback->sorter =
        gt_sorter_new(spill, sizeof(struct gt_event), RUN_BYTES / sizeof(struct gt_event));
    return playback;
}

void gt_time_order_free(struct gt_time_order *playback) {
    if (playback) {
        gt_sorter_free(playback->sorter);
        gt_idmap_clear(&playback->kernels, free);
        free(playback->heap);
        free(playback);
    }
}

static struct gt_event *add(struct gt_time_order *playback, enum gt_event_kind kind,
                            const struct gt_call *call, const struct gt_kernel *kernel) {
    struct gt_event *event = playback->newest = gt_sorter_add(playback->sorter);
    event->kind = (uint8_t)kind;
    event->start_ns = event->call_start_ns = call->start_ns;
    event->end_ns = event->call_end_ns = call->end_ns;
    event->call_id = call->id;
    event->thread = (uint32_t)call->thread->index;
    event->function = call->function;
    event->site = gt_sites_find(playback->sites, call->place, kernel);
    return event;
}

/* Streams and events come and go at any time, and are quickly made. */
static bool loads(const struct gt_function *function) {
    return !strstr(function->name, "Event") && !strstr(function->name, "Stream") &&
           !strstr(function->name, "Graph");
}

void gt_time_order_add_call(struct gt_time_order *playback, const struct gt_call *call) {
    switch (call->function->kind) {
    case GT_CALL_COPY:
        add(playback, GT_EVENT_COPY_CALL, call, NULL);
        break;
    case GT_CALL_ALLOC:
        add(playback, GT_EVENT_ALLOC_CALL, call, NULL);
        break;
    case GT_CALL_FREE:
        add(playback, GT_EVENT_FREE_CALL, call, NULL);
        break;
    case GT_CALL_SYNC:
        add(playback, GT_EVENT_SYNC_CALL, call, NULL);
        break;
    case GT_CALL_LIFE:
        if (loads(call->function)) {
            add(playback, GT_EVENT_LOAD_CALL, call, NULL);
        }
        break;
    default:
        break;
    }
}

void gt_time_order_add_memory(struct gt_time_order *playback, const struct gt_memory_use *use) {
    struct gt_event *event = playback->newest;
    if (use->call && event && gt_event_is_call(event) && event->call_id == use->call->id) {
        event->bytes = use->changed_bytes;
        event->site = gt_sites_find(playback->sites, use->origin, NULL);
    }
}

static enum gt_event_kind kind_of(const struct gt_op *op) {
    if (!gt_op_has_span(op)) {
        return GT_EVENT_UNTIMED;
    }
    if (op->kernel || op->kind == GT_OP_GRAPH) {
        return op->kernel && op->kernel->is_collective ? GT_EVENT_COLLECTIVE : GT_EVENT_KERNEL;
    }
    return op->kind == GT_OP_COPY ? GT_EVENT_COPY : GT_EVENT_FILL;
}

static uint32_t volume(const uint32_t shape[3]) {
    double product = (double)shape[0] * shape[1] * shape[2];
    return product < UINT32_MAX ? (uint32_t)product : UINT32_MAX;
}

void gt_time_order_add_op(struct gt_time_order *playback, const struct gt_op *op, bool is_first) {
    if (op->quality == GT_IN_GRAPH) {
        return;
    }
    struct gt_event *event = add(playback, kind_of(op), &op->call, op->kernel);
    event->start_ns = op->start_ns;
    event->end_ns = op->end_ns;
    event->stream = op->stream;
    event->is_first = is_first;
    event->held_call = op->held_call;
    if (op->kernel || op->kind == GT_OP_GRAPH) {
        event->kernel = op->kernel;
        event->shape = gt_hash_mix(gt_hash_mix(op->grid[0], op->grid[1]), op->grid[2]);
        event->blocks = volume(op->grid);
        event->block_threads = volume(op->block);
        event->dynamic_shared_bytes = op->dynamic_shared_bytes;
        return;
    }
    bool to_host = gt_is_host_memory(op->to_kind);
    event->bytes = op->bytes;
    event->direction = (uint8_t)op->direction;
    event->host_kind = (uint8_t)gt_op_host_kind(op);
    event->host_address = to_host ? op->to_address : op->from_address;
    event->device_address = to_host ? op->from_address : op->to_address;
}

void gt_time_order_add_window(struct gt_time_order *playback, bool opened, uint64_t time_ns) {
    struct gt_event *event = playback->newest = gt_sorter_add(playback->sorter);
    event->kind = opened ? GT_EVENT_WINDOW_OPENS : GT_EVENT_WINDOW_CLOSES;
    event->start_ns = event->end_ns = time_ns;
}

static int by_start(const void *left, const void *right) {
    const struct gt_event *a = left;
    const struct gt_event *b = right;
    if (a->start_ns != b->start_ns) {
        return a->start_ns < b->start_ns ? -1 : 1;
    }
    return a->kind != b->kind ? a->kind - b->kind
                              : (a->call_id > b->call_id) - (a->call_id < b->call_id);
}

static struct gt_span_union *kernels_of(struct gt_time_order *playback,
                                        const struct gt_event *event) {
    uint64_t key = (uintptr_t)event->stream->context->device;
    return gt_item_for(&playback->kernels, key, sizeof(struct gt_span_union));
}

static struct gt_overlap read_meters(struct gt_time_order *playback, const struct gt_event *event,
                                     uint64_t time_ns) {
    return (struct gt_overlap){
        event->stream ? gt_span_union_before(kernels_of(playback, event), time_ns) : 0,
        gt_span_union_before(&playback->busy, time_ns), (uint64_t)playback->share_ns};
}

/* Before a copy starts or ends. */
static void deal_waits(struct gt_time_order *playback, uint64_t time_ns) {
    uint64_t waited_ns = gt_span_union_before(&playback->syncs, time_ns);
    if (playback->copies && waited_ns > playback->dealt_ns) {
        playback->share_ns += (double)(waited_ns - playback->dealt_ns) / (double)playback->copies;
    }
    playback->dealt_ns = waited_ns;
}

static void push(struct gt_time_order *playback, const struct gt_event *event) {
    playback->heap = gt_reserve(playback->heap, &playback->capacity, playback->count + 1,
                                sizeof *playback->heap);
    if (event->kind == GT_EVENT_COPY) {
        deal_waits(playback, event->start_ns);
        playback->copies++;
    }
    size_t at = playback->count++;
    for (; at && playback->heap[(at - 1) / 2].event.end_ns > event->end_ns; at = (at - 1) / 2) {
        playback->heap[at] = playback->heap[(at - 1) / 2];
    }
    playback->heap[at] = (struct running){*event, read_meters(playback, event, event->start_ns)};
}

static void pop(struct gt_time_order *playback) {
    struct running *heap = playback->heap;
    const struct running *last = &heap[--playback->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < playback->count; at = child) {
        child +=
            child + 1 < playback->count && heap[child + 1].event.end_ns < heap[child].event.end_ns;
        if (last->event.end_ns <= heap[child].event.end_ns) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = *last;
}

static void end_until(struct gt_time_order *playback, uint64_t time_ns) {
    for (; playback->count && playback->heap->event.end_ns <= time_ns; pop(playback)) {
        const struct running *first = playback->heap;
        if (first->event.kind == GT_EVENT_COPY) {
            deal_waits(playback, first->event.end_ns);
            playback->copies--;
        }
        struct gt_overlap now = read_meters(playback, &first->event, first->event.end_ns);
        playback->visitor->end(playback->visitor->user, &first->event,
                               &(struct gt_overlap){now.kernel_ns - first->before.kernel_ns,
                                                    now.busy_ns - first->before.busy_ns,
                                                    now.sync_ns - first->before.sync_ns});
    }
}

void gt_time_order_play(struct gt_time_order *playback,
                        const struct gt_time_order_visitor *visitor) {
    playback->visitor = visitor;
    if (!gt_sorter_sort(playback->sorter, by_start, NULL, NULL)) {
        return;
    }
    for (const struct gt_event *event; (event = gt_sorter_next(playback->sorter));) {
        end_until(playback, event->start_ns);
        if (visitor->start) {
            visitor->start(visitor->user, event);
        }
        if (event->kind == GT_EVENT_KERNEL || event->kind == GT_EVENT_COLLECTIVE) {
            gt_span_union_add(kernels_of(playback, event), event->start_ns, event->end_ns);
        } else if (event->kind == GT_EVENT_SYNC_CALL) {
            gt_span_union_add(&playback->syncs, event->start_ns, event->end_ns);
        }
        if (gt_event_has_span(event)) {
            gt_span_union_add(&playback->busy, event->start_ns, event->end_ns);
        }
        if (visitor->end && (event->kind == GT_EVENT_COPY || gt_event_is_call(event))) {
            push(playback, event);
        }
    }
    end_until(playback, UINT64_MAX);
}
