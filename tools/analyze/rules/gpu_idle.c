/* The gpu-idle rule. It finds long gaps in which the GPU waits while the host does work of its own.
 * That work makes no GPU call, so it is known only by the calls before and after it, and by its
 * range. A gap counts if it recurs at one position in the program's loop, or is very long. Other
 * gaps are mostly the cost of doing something for the first time. */
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/analyze/library_call.h"
#include "tools/analyze/rule.h"
#include "tools/query/host_ranges.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_gpu_idle = {
    .id = "gpu-idle",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_IDLE,
    .has_many_causes = true,
    .remedy =
        "Move that host work out of the loop or to another thread, or queue GPU work before it.",
    .in_python = "Move that host work out of the loop, or to another thread or process, or do it "
                 "less often.",
};

/* The remedies for a gap that ends with a copy to the GPU. */
static const char *const input_remedies[GT_FRAMEWORK_COUNT] = {
    [GT_FRAMEWORK_PYTORCH] =
        "Prepare the input ahead of the step, as with more DataLoader workers, or "
        "move that host work out of the loop.",
    [GT_FRAMEWORK_JAX] =
        "JAX copies a NumPy array to the GPU at every call. Keep the input on the GPU, or prepare "
        "it and call jax.device_put() ahead of the step, in another thread.",
};

/* The remedies for a gap inside a library function. */
static const char library_remedy[] =
    "That host work is the library's. Call the function less often or from another thread, or look "
    "for an option that makes it cheaper. A CPU profiler, such as py-spy, shows what it does.";
static const char cudnn_remedy[] =
    "The gap comes before a call of cuDNN, which makes a plan for each new shape. If the shapes "
    "keep changing, pad them to a few sizes, or use another backend. Otherwise a CPU profiler, "
    "such "
    "as py-spy, shows what the library does.";

enum {
    /* A gap this long counts even if it recurs in few of the loop's rounds, as a checkpoint does.
     */
    LONG_NS = 10 * 1000 * 1000,
    VERY_LONG_NS = 100 * 1000 * 1000,
    LONGEST_CATCHING_UP_NS = 2 * 1000 * 1000,
    MOST_POSITIONS = 1 << 18,
};

/* Where the host was. `range` is a path, or NULL. */
struct stretch {
    const struct gt_site *after, *before;
    const char *range;
    /* That of the work that ends the gap, if the gap is inside a library function; else NULL. */
    const struct gt_origin *inside;
    bool is_borrowed;  /* `before` comes from another launch of the same kernel */
    bool is_own_range; /* the work that ends the gap was not queued in that range */
};

/* The long gaps at one position in the program's loop, that is, between one pair of operations. */
struct position {
    const struct gt_op_pair *pair;
    struct stretch stretch;
    struct gt_gain gaps, very_long;
    uint64_t uploads; /* the gaps that ended with a copy to the GPU */
    uint64_t most_ns; /* in a sum of positions: the time of the one that `stretch` is from */
};

/* What a framework's own threads do has no line, so the gaps before it stay open until the
 * program's next operation. */
struct open_gaps {
    uint64_t ns, longest_ns;
    /* The rest describe the longest. */
    struct gt_activity op; /* the operation after it, with the gap's start as that of its call */
    const struct gt_op_pair *pair;
    const char *range;
};

struct gpu {
    struct gt_activity previous; /* the program's latest operation; `site` is NULL before any */
    struct open_gaps open;
};

struct state {
    struct gt_idmap gpus, positions;
    struct gt_host_ranges ranges;
};

static void add_range(void *state, struct gt_subject *subject, const struct gt_range *range) {
    if (range->end_ns - range->start_ns >= GT_LONG_GAP_NS / 2) {
        gt_host_ranges_add(&((struct state *)state)->ranges, subject->spill, range);
    }
}

static uint64_t key_of(const struct stretch *stretch) {
    uint64_t key = gt_hash_mix(stretch->before->index, (uintptr_t)stretch->after);
    return gt_hash_mix(gt_hash_mix(key, (uintptr_t)stretch->range), stretch->inside != NULL);
}

/* Only some launches of a native program have stacks, so a position keeps the best sites so far. */
static void improve(struct stretch *known, const struct stretch *seen) {
    if (!known->before || !known->before->is_in_code ||
        (seen->before->is_in_code && !seen->is_borrowed)) {
        const struct gt_site *after = known->after;
        *known = *seen;
        known->after = after;
    }
    if (!known->after || !known->after->is_in_code) {
        known->after = seen->after;
    }
}

static void close_gaps(struct state *self, const struct gt_subject *subject, struct gpu *gpu,
                       const struct gt_activity *op) {
    const struct open_gaps *open = &gpu->open;
    const struct gt_site *before = gt_host_site_of(subject, op);
    const struct stretch stretch = {
        .after = gpu->previous.site ? gt_host_site_of(subject, &gpu->previous) : NULL,
        .before = before,
        .range = open->range,
        .inside =
            gpu->previous.site && gt_library_call_spans(subject->sites, gpu->previous.place->origin,
                                                        op->place->origin)
                ? op->place->origin
                : NULL,
        .is_borrowed = before->is_in_code && !op->site->is_in_code && !op->place->launch,
        .is_own_range = open->range && !gt_range_is_within(op->place->ranges, open->range)};
    uint64_t key = gt_hash_mix((uintptr_t)open->pair, (uintptr_t)open->range);
    key = before->is_python ? gt_hash_mix(key, key_of(&stretch)) : key;
    if (self->positions.count >= MOST_POSITIONS && !gt_idmap_get(&self->positions, key)) {
        return;
    }
    struct position *position = gt_item_for(&self->positions, key, sizeof *position);
    position->pair = open->pair;
    improve(&position->stretch, &stretch);
    /* In PyTorch, such a copy from the framework's own thread is the result of a collective. */
    position->uploads +=
        open->op.kind == GT_ACTIVITY_COPY && open->op.direction == GT_COPY_HOST_TO_DEVICE &&
        (subject->framework == GT_FRAMEWORK_JAX || !gt_is_from_framework(subject, &open->op));
    gt_gain_add(&position->gaps, &open->op, open->ns);
    /* A very long gap does not count during the first 5% of the launches, because a program may
     * launch a few kernels and then spend a long time preparing its data. Before a framework's new
     * kernel, it is compilation. */
    if (open->longest_ns >= VERY_LONG_NS && subject->launches >= subject->all_launches / 20 &&
        !(subject->framework && op->is_first)) {
        gt_gain_add(&position->very_long, &open->op, open->ns);
    }
}

/* After a long free or blocking copy the GPU's queue is empty, so even the host's usual work leaves
 * a gap. That work is not at fault. */
static bool is_catching_up(const struct gt_activity *previous, const struct gt_gap *gap) {
    bool has_blocked = previous->kind == GT_ACTIVITY_COPY && previous->call_may_have_waited;
    uint64_t blocked_ns =
        gap->by_use[GT_USE_IN_ALLOC] + (has_blocked ? gt_activity_ns(previous) : 0);
    return gap->unclaimed_ns < gt_min(blocked_ns, LONGEST_CATCHING_UP_NS);
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    struct state *self = state;
    struct gpu *gpu = gt_item_for(&self->gpus, op->stream->context->device->number, sizeof *gpu);
    struct open_gaps *open = &gpu->open;
    bool is_from_framework = gt_is_from_framework(subject, op);
    if (gap->ns >= GT_LONG_GAP_NS && gap->unclaimed_ns >= GT_LONG_GAP_NS / 2 && gap->pair &&
        !is_catching_up(&gpu->previous, gap)) {
        open->ns += gap->unclaimed_ns;
        if (gap->unclaimed_ns > open->longest_ns) {
            open->longest_ns = gap->unclaimed_ns;
            open->op = *op;
            open->op.call_start_ns = op->start_ns - gap->ns;
            open->pair = gap->pair;
            open->range = gt_host_ranges_find(
                &self->ranges, (is_from_framework ? &subject->latest_launch : op)->thread,
                op->start_ns - gap->ns, op->start_ns);
        }
    }
    if (is_from_framework) {
        return;
    }
    if (open->ns) {
        close_gaps(self, subject, gpu, op);
        open->ns = open->longest_ns = 0;
    }
    if (op->call_start_ns >= gpu->previous.call_start_ns) {
        gpu->previous = *op;
    }
}

/* Adds a position's gaps to those of the other positions between the same lines. */
static void gather(struct gt_idmap *sources, const struct gt_subject *subject,
                   const struct position *position) {
    const struct gt_gain *gaps = &position->gaps;
    bool recurs = gaps->count >= GT_LOOP_ROUNDS &&
                  (gaps->count >= position->pair->count / 4 || gaps->ns / gaps->count >= LONG_NS);
    gaps = recurs ? gaps : &position->very_long;
    /* A single pause is no gain in a step. It shows as one of the slowest steps. */
    if (gaps->count < (subject->base.steps ? 2 : 1) ||
        gaps->ns / gaps->count < subject->launch_gap_ns) {
        return;
    }
    const struct stretch *stretch = &position->stretch;
    struct position *source = gt_item_for(sources, key_of(stretch), sizeof *source);
    if (!source->gaps.count || (!stretch->is_borrowed && gaps->ns > source->most_ns)) {
        source->most_ns = stretch->is_borrowed ? 0 : gaps->ns;
        source->stretch = *stretch;
    }
    if (!source->gaps.count || gaps->example.start_ns < source->gaps.example.start_ns) {
        source->gaps.example = gaps->example;
    }
    source->gaps.count += gaps->count;
    source->gaps.ns += gaps->ns;
    source->uploads += gt_min(position->uploads, gaps->count);
}

/* The site is the host's range, if that is known better than from lines. Otherwise it is the line
 * that ends the gap. The range of the work that ends the gap says nothing about the gap. */
static struct gt_finding finding_at(struct gt_sites *sites, const struct stretch *stretch) {
    const struct gt_site *range =
        stretch->range ? gt_sites_find_range(sites, stretch->range) : NULL;
    const struct gt_site *before = stretch->before;
    if (!before->is_in_code) {
        bool is_named = strncmp(before->text, "range ", strlen("range ")) == 0;
        return (struct gt_finding){.site = range      ? range
                                           : is_named ? gt_sites_find_range(sites, NULL)
                                                      : before};
    }
    return (struct gt_finding){
        .site = stretch->is_own_range ? range : before,
        .after = stretch->after && stretch->after->is_in_code ? stretch->after : NULL,
        .before = before,
        .range = range};
}

static void report(struct gt_subject *subject, const struct position *source) {
    const struct gt_gain *gaps = &source->gaps;
    const struct gt_origin *inside = source->stretch.inside;
    bool uploads = 2 * source->uploads > gaps->count;
    struct gt_finding finding = finding_at(subject->sites, &source->stretch);
    finding.kind = &gt_gpu_idle;
    finding.count = gaps->count;
    finding.gain_ns = gaps->ns;
    finding.example = gaps->example;
    finding.example.origin = inside;
    finding.own_remedy = uploads   ? input_remedies[subject->framework]
                         : !inside ? NULL
                         : inside->torch_operator && strstr(inside->torch_operator, "cudnn")
                             ? cudnn_remedy
                             : library_remedy;
    gt_report_finding(
        subject, finding, 0,
        "The GPU is idle %s, for %s%s, while the host works outside any GPU call%s.%s",
        gt_times_of(subject, gaps->count).text, gt_duration_of(gaps->ns / gaps->count).text,
        gaps->count == 1 ? "" : " each time", uploads ? " and then copies to the GPU" : "",
        source->stretch.is_borrowed ? " The line is that of another launch of its kernel." : "");
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    struct gt_idmap sources = {0};
    size_t at = 0;
    for (const struct position *position; (position = gt_next_item(&self->positions, &at));) {
        gather(&sources, subject, position);
    }
    at = 0;
    for (const struct position *source; (source = gt_next_item(&sources, &at));) {
        report(subject, source);
    }
    gt_idmap_clear(&sources, free);
    gt_idmap_clear(&self->positions, free);
    gt_idmap_clear(&self->gpus, free);
    gt_host_ranges_free(&self->ranges);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct state), .range = add_range, .op_starts = add_op, .finish = finish};
