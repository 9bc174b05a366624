/* Decides, from hardware counters, what limits each measured kernel: memory, compute or latency. */
#ifndef GT_TOOLS_ANALYZE_BOUND_H
#define GT_TOOLS_ANALYZE_BOUND_H

#include "tools/analyze/rooflines.h"

/* What a kernel's warps wait for. */
enum gt_stall {
    GT_STALL_WRITES,
    GT_STALL_LOADS,
    GT_STALL_SHARED,
    GT_STALL_BARRIERS,
    GT_STALL_COUNT,
};

struct gt_bound {
    const struct gt_member *member;
    char *kernel; /* demangled */
    uint64_t launches, ns;
    /* Percentages of the GPU's peak throughputs. `dram` and `l2` are NAN if they were not
     * measured. */
    double compute, memory, dram, l2;
    /* Percentages that explain a low throughput. Each is NAN if it is not known. */
    double first_wave;             /* the grid, of the blocks that fit on the GPU; 100 at most */
    double occupancy, achieved;    /* the theoretical occupancy, and the measured one */
    double stalls[GT_STALL_COUNT]; /* of the warps' cycles */
    const struct gt_roofline *roofline; /* in gt_bounds.rooflines, or NULL */
};

/* A zeroed list is empty. */
struct gt_bounds {
    struct gt_bound *items;
    size_t count, capacity;
    struct gt_rooflines rooflines; /* a kernel may have a roofline without a bound */
};

/* Takes ownership of bound.kernel. */
void gt_bounds_add(struct gt_bounds *bounds, struct gt_bound bound);

/* Sorts the kernels by total time, longest first. */
void gt_bounds_sort(struct gt_bounds *bounds);
void gt_bounds_free(struct gt_bounds *bounds);

struct gt_verdict {
    const char *id; /* "memory", "compute", "both" or "latency". Scripts rely on these words. */
    const char *words, *advice;
};

struct gt_verdict gt_verdict_of(const struct gt_bound *bound);

#endif
