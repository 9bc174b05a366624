/* The definitions of what graphs run. Graphs with the same contents share one. */
#ifndef GT_PRELOAD_CUDA_GRAPH_PLANS_H
#define GT_PRELOAD_CUDA_GRAPH_PLANS_H

#include "preload/cuda/graph/shadow.h"

struct gt_cu_plan {
    uint64_t id;
    /* The rest is under this module's lock. */
    uint64_t content, nodes;
    size_t users;
    struct gt_cu_plan *next_idle;
};

/* `shadow` may be NULL. Returns NULL when out of memory. */
struct gt_cu_plan *gt_cu_plan_acquire(const struct gt_cu_outline *outline,
                                      const struct gt_cu_shadow *shadow, uint64_t more_flags);

/* Takes NULL. */
void gt_cu_plan_release(struct gt_cu_plan *plan);

#endif
