/* A plan is the definition, in the trace, of the kernels, copies and memsets that a graph launch
 * runs. Graphs with the same contents share one plan, which is reference-counted. Thread-safe. */
#ifndef GT_PRELOAD_HOOK_PLANS_H
#define GT_PRELOAD_HOOK_PLANS_H

#include "formats/trace/record.h"

struct gt_shared_plan {
    uint64_t id;
    _Atomic bool was_timed; /* a launch with this plan has had its nodes timed */
    /* The fields below are private to plans.c, whose lock protects them. */
    uint64_t content; /* a hash of the plan's records */
    uint64_t nodes;
    size_t users;
    struct gt_shared_plan *next_idle;
};

/* A graph's nodes, in a back end's own form. `at` returns what one of them runs, without an id or a
 * plan. It returns all zeros for a node that runs nothing. */
struct gt_node_list {
    const void *nodes;
    size_t count;
    struct gt_rec_node (*at)(const void *nodes, size_t index);
};

/* Returns `work` with the place of `old`, for a node that gets new parameters. */
static inline struct gt_rec_node gt_node_keep_place(struct gt_rec_node work,
                                                    const struct gt_rec_node *old) {
    work.stack = old->stack;
    work.origin = old->origin;
    work.collectives = old->collectives;
    return work;
}

/* Returns a reference to the plan with these nodes, and records the plan if there is none yet.
 * `record` gives its marks and flags. Returns NULL when out of memory. */
struct gt_shared_plan *gt_plans_acquire(struct gt_rec_plan record, struct gt_node_list list);

/* Drops a reference. Does nothing for NULL. */
void gt_plans_release(struct gt_shared_plan *plan);

#endif
