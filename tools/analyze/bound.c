#include "tools/analyze/bound.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

/* Thresholds for the verdict, in percent of a peak throughput. Memory or compute is busy at `busy`
 * or above, and is the limit if it exceeds the other by `clear_lead`. Two figures within
 * `about_equal` of each other count as equal. */
static const double busy = 60;
static const double clear_lead = 10;
static const double about_equal = 5;

void gt_bounds_add(struct gt_bounds *bounds, struct gt_bound bound) {
    bounds->items = gt_reserve(bounds->items, &bounds->capacity, bounds->count + 1, sizeof bound);
    bounds->items[bounds->count++] = bound;
}

static int by_time(const void *left, const void *right) {
    const struct gt_bound *a = left;
    const struct gt_bound *b = right;
    if (a->ns != b->ns) {
        return a->ns > b->ns ? -1 : 1;
    }
    if (a->member != b->member) {
        return a->member->index < b->member->index ? -1 : 1;
    }
    return strcmp(a->kernel, b->kernel);
}

void gt_bounds_sort(struct gt_bounds *bounds) {
    if (bounds->count) {
        qsort(bounds->items, bounds->count, sizeof *bounds->items, by_time);
    }
}

void gt_bounds_free(struct gt_bounds *bounds) {
    for (size_t i = 0; i < bounds->count; i++) {
        free(bounds->items[i].kernel);
    }
    free(bounds->items);
}

/* Names the part of the memory system that limits a memory-bound kernel. bound->memory is the
 * percentage of the busiest part, so this looks for the part whose percentage is about the same. */
static struct gt_verdict memory_verdict(const struct gt_bound *bound) {
    if (bound->dram >= bound->memory - about_equal) {
        return (struct gt_verdict){"memory", "memory (DRAM)",
                                   "Move fewer bytes: fuse kernels, use narrower types, or reuse "
                                   "data from shared memory."};
    }
    if (bound->l2 >= bound->memory - about_equal) {
        return (struct gt_verdict){"memory", "memory (the L2 cache)",
                                   "Coalesce global accesses, or reuse data from shared memory."};
    }
    return (struct gt_verdict){
        "memory", isnan(bound->dram + bound->l2) ? "memory" : "memory (L1 or shared)",
        "Coalesce accesses, avoid bank conflicts, or keep more in registers."};
}

struct gt_verdict gt_verdict_of(const struct gt_bound *bound) {
    if (bound->compute < busy && bound->memory < busy) {
        return (struct gt_verdict){"latency", "latency, and neither memory nor compute",
                                   "Give the GPU more to do at once: more blocks, higher occupancy "
                                   "or independent loads. --section WarpStateStats says what its "
                                   "warps wait for."};
    }
    if (bound->memory >= bound->compute + clear_lead) {
        return memory_verdict(bound);
    }
    if (bound->compute >= bound->memory + clear_lead) {
        return (struct gt_verdict){"compute", "compute",
                                   "Do less arithmetic, or use lower precision or tensor cores. "
                                   "--section ComputeWorkloadAnalysis names the busiest pipe."};
    }
    return (struct gt_verdict){"both", "both memory and compute",
                               "Only less of both will help, as with wider loads and more results "
                               "for each thread."};
}
