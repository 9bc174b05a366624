/* The alloc-in-loop rule. It finds sites that allocate again after their memory was freed. A memory
 * pool that only grows is therefore not reported. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/analyze/rule.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_alloc_in_loop = {
    .id = "alloc-in-loop",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .remedy = "Allocate once before the loop, or from a pool with cudaMallocAsync.",
    .in_python = "Let the allocator keep its memory: do not call empty_cache() or pin new tensors "
                 "in the loop.",
};

/* The allocations of one site. */
struct source {
    const struct gt_site *site;
    const struct gt_function *function;
    uint64_t bytes, spare;  /* spare: blocks that were freed and not yet allocated again */
    struct gt_gain repeats; /* the repeated allocations, and the GPU's idle time during them */
    uint64_t frees, free_ns;
    struct gt_rounds rounds;
};

static void add_call(void *sources, struct gt_subject *subject, const struct gt_activity *call,
                     const struct gt_overlap *overlap) {
    if ((call->kind != GT_ACTIVITY_ALLOC_CALL && call->kind != GT_ACTIVITY_FREE_CALL) ||
        !call->bytes) {
        return;
    }
    struct source *source = gt_item_for(sources, call->site->index, sizeof *source);
    uint64_t idle_ns = gt_saturating_sub(gt_activity_ns(call), overlap->busy_ns);
    source->site = call->site;
    if (call->kind == GT_ACTIVITY_FREE_CALL) {
        source->spare++;
        source->frees++;
        source->free_ns += idle_ns;
    } else if (source->spare) {
        source->spare--;
        source->function = call->function;
        source->bytes += call->bytes;
        gt_gain_add(&source->repeats, call, idle_ns);
        gt_rounds_add(&source->rounds, subject);
    }
}

static void finish(void *sources, struct gt_subject *subject) {
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(sources, &position));) {
        const struct gt_gain *repeats = &source->repeats;
        if (source->rounds.count >= GT_LOOP_ROUNDS) {
            uint64_t ns = repeats->ns + source->free_ns / source->frees * repeats->count;
            gt_report_finding(subject,
                              (struct gt_finding){.kind = &gt_alloc_in_loop,
                                                  .site = source->site,
                                                  .count = repeats->count,
                                                  .bytes = source->bytes,
                                                  .gain_ns = ns,
                                                  .example = repeats->example},
                              0,
                              "%s allocates %s again %" PRIu64
                              " times after freeing it, and the GPU is idle for %s each time.",
                              source->function->name,
                              gt_size_of(source->bytes / repeats->count).text, repeats->count,
                              gt_duration_of(ns / repeats->count).text);
        }
    }
    gt_idmap_clear(sources, free);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct gt_idmap), .ends = add_call, .finish = finish};
