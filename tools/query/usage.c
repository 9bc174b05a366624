#include "tools/query/usage.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/span_union.h"
#include "tools/model/coverage.h"
#include "tools/query/stragglers.h"

enum {
    /* Work that starts more than this long after its call returned was waiting for something other
     * than the host. */
    LATENCY_NS = 12 * 1000,
    MOST_PAIRS = 1 << 18,
    MOST_GPUS = 256,
};

struct gt_gpu_state {
    const struct gt_device *device;
    struct gt_span_union kernels, with_collectives, all;
    uint64_t idle_ns[GT_USE_COUNT];
    uint64_t idle_from_ns;
    uint64_t closed_ns; /* time spent outside recording windows before idle_from_ns */
    uint64_t last_key;
    struct gt_coverage coverage; /* counts inferred spans as doubtful ones */
    uint64_t ops;
    /* has_unseen_work is true if work without a span may have run since idle_from_ns. */
    bool had_kernel, has_unseen_work;
};

/* How long a thread was blocked during a GPU's current gap, by cause. The thread's newest call is
 * not included. */
struct blocked_time {
    uint64_t gap_start_ns;
    uint64_t ns[GT_USE_COUNT];
};

struct thread {
    uint64_t start_ns, end_ns; /* of the thread's newest call */
    enum gt_use use;
    struct blocked_time *by_gpu;
    size_t capacity;
};

static struct thread *thread_of(struct gt_usages *usages, const struct gt_activity *activity) {
    if (!usages->last_thread || usages->last_thread_index != activity->thread) {
        usages->last_thread =
            gt_item_for(&usages->threads, activity->thread, sizeof(struct thread));
        usages->last_thread_index = activity->thread;
    }
    return usages->last_thread;
}

static struct blocked_time *blocked_time_of(const struct gt_usages *usages, struct thread *thread,
                                            size_t gpu) {
    if (gpu >= thread->capacity) {
        thread->by_gpu =
            gt_reserve(thread->by_gpu, &thread->capacity, gpu + 1, sizeof *thread->by_gpu);
    }
    if (thread->by_gpu[gpu].gap_start_ns != usages->gpus[gpu]->idle_from_ns) {
        thread->by_gpu[gpu] =
            (struct blocked_time){.gap_start_ns = usages->gpus[gpu]->idle_from_ns};
    }
    return &thread->by_gpu[gpu];
}

static uint64_t newest_call_within(const struct thread *thread, uint64_t from_ns, uint64_t to_ns) {
    return gt_saturating_sub(gt_min(thread->end_ns, to_ns),
                             thread->start_ns > from_ns ? thread->start_ns : from_ns);
}

enum gt_use gt_use_of_call(enum gt_activity_kind kind) {
    static const enum gt_use uses[] = {
        [GT_ACTIVITY_COPY_CALL] = GT_USE_IN_COPY,  [GT_ACTIVITY_ALLOC_CALL] = GT_USE_IN_ALLOC,
        [GT_ACTIVITY_FREE_CALL] = GT_USE_IN_ALLOC, [GT_ACTIVITY_SYNC_CALL] = GT_USE_IN_SYNC,
        [GT_ACTIVITY_LOAD_CALL] = GT_USE_STARTUP,
    };
    return uses[kind];
}

static void add_call(struct gt_usages *usages, const struct gt_activity *activity) {
    struct thread *thread = thread_of(usages, activity);
    for (size_t i = 0; i < usages->gpu_count; i++) {
        uint64_t ns = newest_call_within(thread, usages->gpus[i]->idle_from_ns, UINT64_MAX);
        if (ns) {
            blocked_time_of(usages, thread, i)->ns[thread->use] += ns;
        }
    }
    thread->start_ns = activity->start_ns;
    thread->end_ns = activity->end_ns;
    thread->use = gt_use_of_call(activity->kind);
}

/* Returns the index of the activity's GPU in usages->gpus, adding it if need be. GPUs beyond
 * MOST_GPUS, which only a damaged trace has, share the last index. */
static size_t gpu_of(struct gt_usages *usages, const struct gt_activity *activity) {
    const struct gt_device *device = activity->stream->context->device;
    size_t at = 0;
    while (at < usages->gpu_count && at + 1 < MOST_GPUS &&
           usages->gpus[at]->device->number != device->number) {
        at++;
    }
    if (at == usages->gpu_count) {
        usages->gpus = gt_reserve(usages->gpus, &usages->gpu_capacity, ++usages->gpu_count,
                                  sizeof(struct gt_gpu_state *));
        usages->gpus[at] = gt_alloc(sizeof(struct gt_gpu_state));
        usages->gpus[at]->device = device;
        usages->gpus[at]->idle_from_ns = usages->begin_ns;
    }
    return at;
}

static struct gt_op_pair *pair_of(struct gt_usages *usages, struct gt_gpu_state *gpu,
                                  const struct gt_activity *activity) {
    uint64_t key =
        gt_hash_mix((uintptr_t)activity->kernel,
                    activity->kind == GT_ACTIVITY_COPY ? activity->direction : activity->shape);
    uint64_t both = gt_hash_mix(gpu->last_key, key);
    struct gt_op_pair *pair = gt_idmap_get(&usages->pairs, both);
    if (!pair && usages->pairs.count < MOST_PAIRS) {
        gt_put(&usages->pairs, both, pair = gt_alloc(sizeof *pair));
    }
    gpu->last_key = key;
    return pair;
}

/* Assigns up to `ns` of the gap's unassigned time to `use`. */
static void assign(struct gt_gap *gap, uint64_t *unassigned_ns, enum gt_use use, uint64_t ns) {
    ns = gt_min(ns, *unassigned_ns);
    gap->by_use[use] += ns;
    *unassigned_ns -= ns;
}

/* Divides a gap among its causes, in gap->by_use. The causes are tried in a fixed order, and each
 * gets only time that no earlier cause has taken. */
static void split_gap(struct gt_usages *usages, size_t index, const struct gt_activity *activity,
                      struct gt_op_pair *pair, struct gt_gap *gap) {
    struct gt_gpu_state *gpu = usages->gpus[index];
    uint64_t unassigned_ns = gap->ns;
    bool is_new_gap = pair && gap->ns >= GT_LONG_GAP_NS && !pair->had_long_gap;
    if (is_new_gap) {
        pair->had_long_gap = true;
    }
    assign(gap, &unassigned_ns, GT_USE_QUEUED,
           gt_saturating_sub(activity->start_ns, activity->call_end_ns + LATENCY_NS));
    if (gpu->has_unseen_work) {
        gap->by_use[GT_USE_QUEUED] = 0;
        gap->by_use[GT_USE_UNTIMED] = gap->ns;
        return;
    }
    bool is_first_op = !gpu->all.until_ns && !usages->is_mid_run;
    bool looks_like_startup =
        !gpu->had_kernel || usages->warms_up_slowly || activity->is_first || is_new_gap;
    if (is_first_op || (activity->start_ns <= usages->warm_ns && looks_like_startup)) {
        assign(gap, &unassigned_ns, GT_USE_STARTUP, unassigned_ns);
    }
    assign(gap, &unassigned_ns, GT_USE_STARTUP,
           activity->is_first ? activity->call_end_ns - activity->call_start_ns : 0);
    struct thread *thread = thread_of(usages, activity);
    const struct blocked_time *blocked_time = blocked_time_of(usages, thread, index);
    for (int use = GT_USE_STARTUP; use <= GT_USE_IN_SYNC; use++) {
        assign(gap, &unassigned_ns, use, blocked_time->ns[use]);
    }
    assign(gap, &unassigned_ns, thread->use,
           newest_call_within(thread, gpu->idle_from_ns, activity->start_ns));
    if (usages->stragglers) {
        assign(gap, &unassigned_ns, GT_USE_WAITING,
               gt_stragglers_pause_ns(usages->stragglers, usages->member, GT_PAUSE_WAITS,
                                      gpu->idle_from_ns, activity->start_ns));
    }
    assign(gap, &unassigned_ns, GT_USE_HOST, unassigned_ns);
}

/* Returns how much time before `time_ns` was outside the recording windows. */
static uint64_t closed_by(const struct gt_usages *usages, uint64_t time_ns) {
    return usages->closed_ns +
           (usages->closed_at_ns ? gt_saturating_sub(time_ns, usages->closed_at_ns) : 0);
}

static void add_op(struct gt_usages *usages, const struct gt_activity *activity,
                   struct gt_gap *gap) {
    size_t index = gpu_of(usages, activity);
    struct gt_gpu_state *gpu = usages->gpus[index];
    struct gt_op_pair *pair = usages->skips_pairs ? NULL : pair_of(usages, gpu, activity);
    uint64_t closed_ns = gt_saturating_sub(closed_by(usages, activity->start_ns), gpu->closed_ns);
    gt_zero(gap, sizeof *gap);
    /* event_ns is what a mark costs the stream. It costs the host about half as much. */
    gap->tracing_ns = activity->is_inferred ? 0 : activity->stream->context->event_ns / 2;
    gap->ns = gt_saturating_sub(activity->start_ns, gpu->idle_from_ns + closed_ns);
    gap->pair = pair;
    /* Work that was queued before the recording window opened may still have been running. */
    gpu->has_unseen_work |= closed_ns > 0;
    if (gap->ns) {
        split_gap(usages, index, activity, pair, gap);
        for (int use = GT_USE_STARTUP; use < GT_USE_COUNT; use++) {
            gpu->idle_ns[use] += gap->by_use[use];
        }
        gap->unclaimed_ns = gt_saturating_sub(
            gap->by_use[GT_USE_HOST] + gap->by_use[GT_USE_IN_SYNC], gap->tracing_ns);
    }
    if (pair) {
        pair->count++;
    }
    if (activity->kind == GT_ACTIVITY_KERNEL) {
        gt_span_union_add(&gpu->kernels, activity->start_ns, activity->end_ns);
    }
    if (activity->kind <= GT_ACTIVITY_COLLECTIVE) {
        gt_span_union_add(&gpu->with_collectives, activity->start_ns, activity->end_ns);
        gpu->had_kernel = true;
    }
    gpu->ops++;
    gpu->coverage.doubtful += activity->is_inferred;
    gpu->coverage.doubtful_ns += activity->is_inferred ? gt_activity_ns(activity) : 0;
    gt_span_union_add(&gpu->all, activity->start_ns, activity->end_ns);
    gpu->idle_from_ns = gpu->all.until_ns;
    gpu->closed_ns = closed_by(usages, gpu->idle_from_ns);
    gpu->has_unseen_work = false;
}

void gt_usages_add(struct gt_usages *usages, const struct gt_activity *activity,
                   struct gt_gap *gap) {
    if (gt_activity_is_call(activity)) {
        add_call(usages, activity);
    } else if (gt_activity_has_span(activity)) {
        add_op(usages, activity, gap);
    } else if (activity->kind == GT_ACTIVITY_UNTIMED) {
        size_t index = gpu_of(usages, activity);
        usages->gpus[index]->has_unseen_work = true;
    } else if (activity->kind == GT_ACTIVITY_WINDOW_CLOSES) {
        usages->closed_at_ns = activity->start_ns;
    } else if (!usages->has_opened && !usages->gpu_count && !usages->closed_at_ns) {
        usages->has_opened = true;
        usages->begin_ns =
            activity->start_ns > usages->begin_ns ? activity->start_ns : usages->begin_ns;
    } else {
        usages->closed_ns = closed_by(usages, activity->start_ns);
        usages->closed_at_ns = 0;
    }
}

struct gt_usage gt_usages_take(const struct gt_usages *usages, size_t index, uint64_t end_ns) {
    const struct gt_gpu_state *gpu = usages->gpus[index];
    struct gt_usage usage = {.member = usages->member,
                             .gpu = gpu->device->number,
                             .name = gt_copy_text(gpu->device->name, strlen(gpu->device->name))};
    usage.is_estimate =
        gpu->ops && gt_coverage_of_spans(&gpu->coverage, gpu->ops, gpu->all.total_ns) != GT_CERTAIN;
    memcpy(usage.ns, gpu->idle_ns, sizeof usage.ns);
    usage.ns[GT_USE_KERNELS] = gpu->kernels.total_ns;
    usage.ns[GT_USE_COMMUNICATION] = gpu->with_collectives.total_ns - gpu->kernels.total_ns;
    usage.ns[GT_USE_COPIES] = gpu->all.total_ns - gpu->with_collectives.total_ns;
    usage.ns[gpu->has_unseen_work ? GT_USE_UNTIMED : GT_USE_AFTER] += gt_saturating_sub(
        end_ns, gpu->idle_from_ns + gt_saturating_sub(closed_by(usages, end_ns), gpu->closed_ns));
    return usage;
}

static void free_thread(void *thread) {
    free(((struct thread *)thread)->by_gpu);
    free(thread);
}

void gt_usages_free(struct gt_usages *usages) {
    for (size_t i = 0; i < usages->gpu_count; i++) {
        free(usages->gpus[i]);
    }
    free(usages->gpus);
    gt_idmap_clear(&usages->threads, free_thread);
    usages->last_thread = NULL;
    gt_idmap_clear(&usages->pairs, free);
}
