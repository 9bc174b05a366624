#include "tools/query/time_order.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/numbers.h"
#include "tools/base/sorter.h"
#include "tools/base/span_union.h"

enum {
    RUN_BYTES = 8 << 20
};

/*
 * An activity that has started but not ended. `before` holds the trace's running totals (see
 * totals_at) at its start. The activity's overlap is the growth of those totals by its end.
 */
struct running {
    struct gt_activity activity;
    struct gt_overlap before;
};

struct gt_time_order {
    struct gt_sites *sites;
    struct gt_sorter *sorter;
    struct gt_activity *newest;

    const struct gt_time_order_visitor *visitor;
    struct gt_idmap kernels; /* maps each device to the gt_span_union of its kernels */
    struct gt_span_union busy, syncs;
    uint64_t copies;      /* the number of copies in progress */
    uint64_t divided_ns;  /* how much of `syncs` share_sync_time has already handled */
    double share_ns;      /* the running total of one copy's share of that time */
    struct running *heap; /* a binary min-heap, by end time */
    size_t count, capacity;
};

struct gt_time_order *gt_time_order_new(struct gt_spill *spill, struct gt_sites *sites) {
    struct gt_time_order *order = gt_alloc(sizeof *order);
    order->sites = sites;
    order->sorter =
        gt_sorter_new(spill, sizeof(struct gt_activity), RUN_BYTES / sizeof(struct gt_activity));
    return order;
}

void gt_time_order_free(struct gt_time_order *order) {
    if (order) {
        gt_sorter_free(order->sorter);
        gt_idmap_clear(&order->kernels, free);
        free(order->heap);
        free(order);
    }
}

static struct gt_activity *add(struct gt_time_order *order, enum gt_activity_kind kind,
                               const struct gt_call *call, const struct gt_kernel *kernel) {
    struct gt_activity *activity = order->newest = gt_sorter_add(order->sorter);
    activity->kind = (uint8_t)kind;
    activity->start_ns = activity->call_start_ns = call->start_ns;
    activity->end_ns = activity->call_end_ns = call->end_ns;
    activity->call_id = call->id;
    activity->thread = (uint32_t)call->thread->index;
    activity->function = call->function;
    activity->place = call->place;
    activity->site = order->sites ? gt_sites_find(order->sites, call->place, kernel) : NULL;
    return activity;
}

/*
 * Tells whether a GT_CALL_LIFE function is a slow one, which manages a context or loads code.
 * Streams, events and graphs are cheap to create, and programs create them at any time.
 */
static bool is_load_call(const struct gt_function *function) {
    return !strstr(function->name, "Event") && !strstr(function->name, "Stream") &&
           !strstr(function->name, "Graph");
}

bool gt_activity_kind_of_call(const struct gt_call *call, enum gt_activity_kind *kind) {
    switch (call->function->kind) {
    case GT_CALL_COPY:
        *kind = GT_ACTIVITY_COPY_CALL;
        return true;
    case GT_CALL_ALLOC:
        *kind = GT_ACTIVITY_ALLOC_CALL;
        return true;
    case GT_CALL_FREE:
        *kind = GT_ACTIVITY_FREE_CALL;
        return true;
    case GT_CALL_SYNC:
        *kind = GT_ACTIVITY_SYNC_CALL;
        return true;
    case GT_CALL_LIFE:
        *kind = GT_ACTIVITY_LOAD_CALL;
        return is_load_call(call->function);
    default:
        return false;
    }
}

void gt_time_order_add_call(struct gt_time_order *order, const struct gt_call *call) {
    enum gt_activity_kind kind;
    if (gt_activity_kind_of_call(call, &kind)) {
        add(order, kind, call, NULL);
    }
}

/*
 * If the activity that was added last is the call that made this allocation or free, gives that
 * activity the allocation's size and site.
 */
void gt_time_order_add_memory(struct gt_time_order *order, const struct gt_memory_use *use) {
    struct gt_activity *activity = order->newest;
    if (use->call && activity && gt_activity_is_call(activity) &&
        activity->call_id == use->call->id) {
        activity->bytes = use->changed_bytes;
        activity->site = gt_sites_find(order->sites, use->origin, NULL);
    }
}

enum gt_activity_kind gt_activity_kind_of_op(const struct gt_op *op) {
    if (!gt_op_is_on_timeline(op)) {
        return GT_ACTIVITY_UNTIMED;
    }
    if (op->kernel || op->kind == GT_OP_GRAPH) {
        return op->kernel && op->kernel->is_collective ? GT_ACTIVITY_COLLECTIVE
                                                       : GT_ACTIVITY_KERNEL;
    }
    return op->kind == GT_OP_COPY ? GT_ACTIVITY_COPY : GT_ACTIVITY_FILL;
}

static uint32_t volume(const uint32_t shape[3]) {
    double product = (double)shape[0] * shape[1] * shape[2];
    return product < UINT32_MAX ? (uint32_t)product : UINT32_MAX;
}

void gt_time_order_add_op(struct gt_time_order *order, const struct gt_op *op, bool is_first) {
    if (op->quality == GT_IN_GRAPH || (op->is_within_launch && !op->kernel)) {
        return;
    }
    struct gt_activity *activity = add(order, gt_activity_kind_of_op(op), &op->call, op->kernel);
    activity->start_ns = gt_op_held_from_ns(op);
    activity->end_ns = gt_op_held_until_ns(op);
    activity->is_inferred = !gt_op_has_span(op);
    activity->stream = op->stream;
    activity->is_first = is_first;
    activity->is_within_launch = op->is_within_launch;
    activity->call_may_have_waited = op->call_may_have_waited;
    if (op->kernel || op->kind == GT_OP_GRAPH) {
        activity->kernel = op->kernel;
        activity->shape = gt_hash_mix(gt_hash_mix(op->grid[0], op->grid[1]), op->grid[2]);
        activity->blocks = volume(op->grid);
        activity->block_threads = volume(op->block);
        activity->dynamic_shared_bytes = op->dynamic_shared_bytes;
        return;
    }
    bool to_host = gt_is_host_memory(op->to_kind);
    activity->bytes = op->bytes;
    activity->direction = (uint8_t)op->direction;
    activity->host_kind = (uint8_t)gt_op_host_kind(op);
    activity->host_address = to_host ? op->to_address : op->from_address;
    activity->device_address = to_host ? op->from_address : op->to_address;
}

void gt_time_order_add_window(struct gt_time_order *order, bool opened, uint64_t time_ns) {
    struct gt_activity *activity = order->newest = gt_sorter_add(order->sorter);
    activity->kind = opened ? GT_ACTIVITY_WINDOW_OPENS : GT_ACTIVITY_WINDOW_CLOSES;
    activity->start_ns = activity->end_ns = time_ns;
}

void gt_time_order_add_wait(struct gt_time_order *order, const struct gt_call *call,
                            const struct gt_op *op, void *owner) {
    struct gt_activity *activity = add(order, GT_ACTIVITY_SYNC_CALL, call, NULL);
    activity->owner = owner;
    activity->device = op ? op->stream->context->device : NULL;
    activity->work_end_ns = gt_max(call->end_ns, op ? gt_op_end_ns(op) : 0);
}

void gt_time_order_add_sync(struct gt_time_order *order, const struct gt_sync *sync) {
    struct gt_activity *activity = order->newest;
    if (sync->context && activity && activity->kind == GT_ACTIVITY_SYNC_CALL &&
        activity->call_id == sync->call->id) {
        activity->device = sync->context->device;
    }
}

static int by_start(const void *left, const void *right) {
    const struct gt_activity *a = left;
    const struct gt_activity *b = right;
    if (a->start_ns != b->start_ns) {
        return a->start_ns < b->start_ns ? -1 : 1;
    }
    return a->kind != b->kind ? a->kind - b->kind
                              : (a->call_id > b->call_id) - (a->call_id < b->call_id);
}

static struct gt_span_union *kernels_of(struct gt_time_order *order,
                                        const struct gt_activity *activity) {
    uint64_t key = (uintptr_t)activity->stream->context->device;
    return gt_item_for(&order->kernels, key, sizeof(struct gt_span_union));
}

static struct gt_overlap totals_at(struct gt_time_order *order, const struct gt_activity *activity,
                                   uint64_t time_ns) {
    return (struct gt_overlap){
        .kernel_ns =
            activity->stream ? gt_span_union_before(kernels_of(order, activity), time_ns) : 0,
        .busy_ns = gt_span_union_before(&order->busy, time_ns),
        .sync_ns = (uint64_t)order->share_ns,
    };
}

/*
 * Takes the time that threads have spent in synchronizing calls since this function last ran, and
 * divides it equally among the copies in progress. Call it before the number of those copies
 * changes.
 */
static void share_sync_time(struct gt_time_order *order, uint64_t time_ns) {
    uint64_t waited_ns = gt_span_union_before(&order->syncs, time_ns);
    if (order->copies && waited_ns > order->divided_ns) {
        order->share_ns += (double)(waited_ns - order->divided_ns) / (double)order->copies;
    }
    order->divided_ns = waited_ns;
}

static void heap_push(struct gt_time_order *order, const struct gt_activity *activity) {
    order->heap = gt_reserve(order->heap, &order->capacity, order->count + 1, sizeof *order->heap);
    if (activity->kind == GT_ACTIVITY_COPY) {
        share_sync_time(order, activity->start_ns);
        order->copies++;
    }
    size_t at = order->count++;
    for (; at && order->heap[(at - 1) / 2].activity.end_ns > activity->end_ns; at = (at - 1) / 2) {
        order->heap[at] = order->heap[(at - 1) / 2];
    }
    order->heap[at] = (struct running){*activity, totals_at(order, activity, activity->start_ns)};
}

static void heap_pop(struct gt_time_order *order) {
    struct running *heap = order->heap;
    const struct running *last = &heap[--order->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < order->count; at = child) {
        if (child + 1 < order->count &&
            heap[child + 1].activity.end_ns < heap[child].activity.end_ns) {
            child++;
        }
        if (last->activity.end_ns <= heap[child].activity.end_ns) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = *last;
}

/* Calls the visitor's `end` for every running activity that ends at or before `time_ns`. */
static void end_until(struct gt_time_order *order, uint64_t time_ns) {
    for (; order->count && order->heap->activity.end_ns <= time_ns; heap_pop(order)) {
        const struct running *first = order->heap;
        if (first->activity.kind == GT_ACTIVITY_COPY) {
            share_sync_time(order, first->activity.end_ns);
            order->copies--;
        }
        struct gt_overlap now = totals_at(order, &first->activity, first->activity.end_ns);
        const struct gt_overlap overlap = {
            .kernel_ns = now.kernel_ns - first->before.kernel_ns,
            .busy_ns = now.busy_ns - first->before.busy_ns,
            .sync_ns = now.sync_ns - first->before.sync_ns,
        };
        order->visitor->end(order->visitor->user, &first->activity, &overlap);
    }
}

void gt_time_order_visit(struct gt_time_order *order, const struct gt_time_order_visitor *visitor) {
    order->visitor = visitor;
    if (!gt_sorter_sort(order->sorter, by_start, NULL, NULL)) {
        return;
    }
    for (const struct gt_activity *activity; (activity = gt_sorter_next(order->sorter));) {
        if (activity->is_within_launch) {
            if (visitor->node) {
                visitor->node(visitor->user, activity);
            }
            continue;
        }
        end_until(order, activity->start_ns);
        if (visitor->start) {
            visitor->start(visitor->user, activity);
        }
        if (activity->kind == GT_ACTIVITY_KERNEL || activity->kind == GT_ACTIVITY_COLLECTIVE) {
            gt_span_union_add(kernels_of(order, activity), activity->start_ns, activity->end_ns);
        } else if (activity->kind == GT_ACTIVITY_SYNC_CALL) {
            gt_span_union_add(&order->syncs, activity->start_ns, activity->end_ns);
        }
        if (gt_activity_has_span(activity)) {
            gt_span_union_add(&order->busy, activity->start_ns, activity->end_ns);
        }
        if (visitor->end && (activity->kind == GT_ACTIVITY_COPY || gt_activity_is_call(activity))) {
            heap_push(order, activity);
        }
    }
    end_until(order, UINT64_MAX);
}
