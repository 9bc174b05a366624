/* The alloc-in-loop rule. It finds sites that allocate again after their memory was freed. A memory
 * pool that only grows is therefore not reported. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analyze/rule.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_alloc_in_loop = {
    .id = "alloc-in-loop",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_IDLE,
    .remedy = "Allocate once before the loop, or from a pool with cudaMallocAsync.",
    .in_python = "Allocate once before the loop, or let a memory pool keep the blocks.",
    .in_jax = "Let XLA keep its memory: leave XLA_PYTHON_CLIENT_ALLOCATOR unset, and keep shapes "
              "fixed so that nothing is compiled again.",
    .in_cupy = "Let CuPy's pools keep their memory: do not call free_all_blocks() in the loop, or "
               "set the allocator to None.",
    .in_pytorch = "Let the allocator keep its memory: do not call empty_cache() or pin new tensors "
                  "in the loop.",
};

static const char short_of_memory[] =
    "PyTorch's allocator ran short of memory, and kept freeing its cache to make room. Leave it "
    "more room, keep tensors to a few sizes, or set "
    "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";

/* The allocations of one site. */
struct source {
    const struct gt_site *site;
    const struct gt_function *function;
    uint64_t bytes, spare;  /* spare: blocks that were freed and not yet allocated again */
    struct gt_gain repeats; /* the repeated allocations, and the GPU's idle time during them */
    struct gt_gain frees;
    struct gt_rounds rounds;
};

struct state {
    struct gt_idmap sources;
    /* The Python stack of the latest free, if no allocation has followed it. */
    const struct gt_python_frame *freeing_stack;
    uint64_t freeing_launches;
    /* Of the allocations that followed a free, those for which PyTorch's allocator itself
     * made room, and the others. */
    uint64_t evictions, others;
    /* For each block that Python freed and did not allocate again, the source that freed it. */
    struct source **freers;
    size_t freer_count, freer_capacity;
};

static bool is_in_torch_allocator(const struct gt_frame *frame) {
    while (frame && !(frame->module && strstr(frame->module->path, "/libc10_"))) {
        frame = frame->caller;
    }
    return frame;
}

/* Counts evictions. A free by empty_cache() has another Python stack than the next allocation,
 * while the allocator's own frees have the same. Autograd's threads count as the caller of
 * backward(). */
static void add_use(void *state, struct gt_subject *subject, const struct gt_memory_use *use) {
    struct state *self = state;
    const struct gt_origin *origin = use->call ? use->call->place->origin : NULL;
    const struct gt_python_frame *stack = !origin          ? NULL
                                          : origin->python ? origin->python
                                                           : origin->backward;
    if (use->change == GT_ALLOCATED && stack && self->freeing_stack) {
        bool is_eviction = stack == self->freeing_stack &&
                           subject->launches == self->freeing_launches &&
                           is_in_torch_allocator(use->call->place->stack);
        self->evictions += is_eviction;
        self->others += !is_eviction;
    }
    self->freeing_stack = use->change == GT_FREED ? stack : NULL;
    self->freeing_launches = subject->launches;
}

/* Returns the source that a call counts for. In Python, any line may be the one that makes a
 * framework's allocator ask for a block, so the line that freed the block is blamed instead. */
static struct source *source_of(struct state *self, struct gt_subject *subject,
                                const struct gt_activity *call) {
    bool frees = call->kind == GT_ACTIVITY_FREE_CALL;
    const struct gt_site *site = call->site;
    if (site->is_python && !frees && self->freer_count) {
        return self->freers[--self->freer_count];
    }
    if (site->is_python && frees) {
        const struct gt_site *freer = gt_sites_find(subject->sites, call->place, NULL);
        site = freer->is_python ? freer : site;
    }
    struct source *source = gt_item_for(&self->sources, site->index, sizeof *source);
    source->site = site;
    if (site->is_python && frees) {
        self->freers = gt_reserve(self->freers, &self->freer_capacity, self->freer_count + 1,
                                  sizeof(struct source *));
        self->freers[self->freer_count++] = source;
    }
    return source;
}

static void add_call(void *state, struct gt_subject *subject, const struct gt_activity *call,
                     const struct gt_overlap *overlap) {
    if ((call->kind != GT_ACTIVITY_ALLOC_CALL && call->kind != GT_ACTIVITY_FREE_CALL) ||
        !call->bytes) {
        return;
    }
    struct source *source = source_of(state, subject, call);
    uint64_t idle_ns = gt_saturating_sub(gt_activity_ns(call), overlap->busy_ns);
    if (call->kind == GT_ACTIVITY_FREE_CALL) {
        source->spare++;
        gt_gain_add(&source->frees, call, idle_ns);
    } else if (source->spare) {
        source->spare--;
        source->function = call->function;
        source->bytes += call->bytes;
        gt_gain_add(&source->repeats, call, idle_ns);
        gt_rounds_add(&source->rounds, subject);
    }
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    struct gt_idmap *sources = &self->sources;
    bool is_short = self->evictions > self->others;
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(sources, &position));) {
        const struct gt_gain *repeats = &source->repeats;
        if (source->rounds.count >= GT_LOOP_ROUNDS) {
            uint64_t ns = repeats->ns + source->frees.ns / source->frees.count * repeats->count;
            const struct gt_gain *at_site = source->site->is_python ? &source->frees : repeats;
            gt_report_finding(
                subject,
                (struct gt_finding){.kind = &gt_alloc_in_loop,
                                    .site = source->site,
                                    .count = repeats->count,
                                    .bytes = source->bytes,
                                    .gain_ns = ns,
                                    .example = at_site->example,
                                    .own_remedy = is_short ? short_of_memory : NULL},
                0, "%s allocates %s again %s after %s, and the GPU is idle for %s each time.",
                source->function->name, gt_size_of(source->bytes / repeats->count).text,
                gt_times_of(subject, repeats->count).text,
                source->site->is_python ? "this line freed it" : "freeing it",
                gt_duration_of(ns / repeats->count).text);
        }
    }
    gt_idmap_clear(sources, free);
    free(self->freers);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct state), .memory = add_use, .ends = add_call, .finish = finish};
