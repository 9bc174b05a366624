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
/* A launch shorter than this spends most of its time in starting and ending. */
static const double least_launch_ns = 5000;
/* With this percentage of the GPU's threads running, more of them seldom hide more latency. */
static const double enough_threads = 50;
/* A cause of stalls is named if it takes this percentage of the warps' cycles. */
static const double main_stall = 40;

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
    gt_rooflines_sort(&bounds->rooflines);
    if (bounds->count) {
        qsort(bounds->items, bounds->count, sizeof *bounds->items, by_time);
    }
}

void gt_bounds_free(struct gt_bounds *bounds) {
    for (size_t i = 0; i < bounds->count; i++) {
        free(bounds->items[i].kernel);
    }
    free(bounds->items);
    gt_rooflines_free(&bounds->rooflines);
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

#define IS_FULL "The GPU has enough threads to run, but they "

static const char *stall_advice(const struct gt_bound *bound) {
    static const char *const advice[GT_STALL_COUNT] = {
        [GT_STALL_WRITES] = IS_FULL "wait for their writes. If many use atomics on few addresses, "
                                    "combine their values in each warp or block first; otherwise "
                                    "coalesce the stores.",
        [GT_STALL_LOADS] = IS_FULL "wait for global memory. Coalesce the accesses, issue several "
                                   "independent loads before using any, and avoid atomics on few "
                                   "addresses.",
        [GT_STALL_SHARED] = IS_FULL "wait for shared memory or special functions. Avoid bank "
                                    "conflicts and shared atomics, or keep more in registers.",
        [GT_STALL_BARRIERS] = IS_FULL "wait at barriers and fences. Use fewer of them, or give a "
                                      "block's warps equal work between them.",
    };
    enum gt_stall most = 0;
    for (enum gt_stall stall = 0; stall < GT_STALL_COUNT; stall++) {
        most = bound->stalls[stall] > bound->stalls[most] ? stall : most;
    }
    if (isnan(bound->stalls[most])) {
        return IS_FULL "mostly wait, as for contended atomics, dependent loads or barriers. "
                       "--section WarpStateStats says for what.";
    }
    return bound->stalls[most] >= main_stall ? advice[most]
                                             : IS_FULL
               "wait for several things. Give each thread independent work to do "
               "meanwhile; `gtrace metrics -i` lists the stalls.";
}

/* A kernel that keeps no unit busy either has too few threads running, or has threads that wait. */
static const char *latency_advice(const struct gt_bound *bound) {
    double threads = bound->occupancy * bound->first_wave / 100;
    if ((double)bound->ns < least_launch_ns * (double)bound->launches) {
        return "It ends too soon to load the GPU. If its time matters, fuse it with another "
               "kernel, or give each launch more work.";
    }
    if (isnan(threads)) {
        return "Check that its grid fills the GPU. If it does, --section WarpStateStats says what "
               "its warps wait for.";
    }
    if (threads < enough_threads) {
        return bound->first_wave < fmax(bound->occupancy, enough_threads)
                   ? "Its grid is too small to fill the GPU. Spread the work over more blocks."
                   : "Few of its threads fit on the GPU at once. Get higher occupancy with fewer "
                     "registers, less shared memory, or blocks of 128 to 256 threads.";
    }
    if (bound->achieved < threads / 2) {
        return "Its grid could fill the GPU, but most warps end long before the others. Share the "
               "work more evenly, or give each thread more of it.";
    }
    return stall_advice(bound);
}

struct gt_verdict gt_verdict_of(const struct gt_bound *bound) {
    if (bound->compute < busy && bound->memory < busy) {
        return (struct gt_verdict){"latency", "latency, and neither memory nor compute",
                                   latency_advice(bound)};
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
