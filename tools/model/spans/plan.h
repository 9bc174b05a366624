/* A plan lists the kernels, copies and memsets of a graph that the traced program launched. It is
 * built from a PLAN record and the NODE records that follow. */
#ifndef GT_TOOLS_MODEL_SPANS_PLAN_H
#define GT_TOOLS_MODEL_SPANS_PLAN_H

#include "formats/util/idmap.h"
#include "tools/model/trace.h"

struct gt_node {
    /* Shared between plans. It has no stream or span, and of its call only the place where the node
     * was made, which may be NULL. */
    const struct gt_op *op;
    uint32_t start_mark, end_mark; /* indexes into a launch's `marks_gpu_ns` (work.h) */
    bool starts_beside;            /* its start mark was beside its path, and did not delay it */
};

/* The nodes of a plan that were made at the same place, and that run the same kernel with the same
 * shape or move the same bytes. */
struct gt_node_group {
    const struct gt_op *op;
    uint64_t count;
};

struct gt_plan {
    uint64_t id;
    uint64_t flags; /* enum gt_plan_flag */
    uint64_t expected_nodes, marks;
    struct gt_node *nodes;
    size_t count, capacity;
    /* NULL and 0, except from gt_plan_find_groups until gt_plan_forget_groups. */
    struct gt_node_group *groups;
    uint32_t *group_of_node;
    size_t group_count;
    uint64_t last_node; /* the id of the last NODE record that was added */
    /* The four fields below are for the launches of this plan whose nodes get no times at
     * all. `whole_launches` counts those launches, and `call` and `stream` belong to the last of
     * them. `next_launched` links the plans that have any such launch. */
    uint64_t whole_launches;
    struct gt_call call;
    const struct gt_stream *stream;
    struct gt_plan *next_launched;
};

/* Handles a PLAN record, which later segments may repeat. A complete plan is left alone. An
 * incomplete plan is emptied, to be filled again by the NODE records that follow. */
void gt_plan_define(struct gt_plan *plan, const struct gt_rec_plan *record);

/* Appends a node, unless the plan is full or the record is a repeat. `op` is copied into the hash
 * table `shared`, which owns one copy of each distinct operation: a program that updates a graph
 * has many plans with mostly the same nodes. */
void gt_plan_add(struct gt_plan *plan, struct gt_idmap *shared, const struct gt_rec_node *record,
                 const struct gt_op *op);

/* Returns whether a launch with `marks` node marks can be timed node by node: the plan is complete,
 * expects exactly that many marks, and has no mark index beyond them. */
bool gt_plan_fits(const struct gt_plan *plan, size_t marks);

/* Returns whether the plan lists all that its launches run, and says how that fits together. */
static inline bool gt_plan_is_estimable(const struct gt_plan *plan) {
    return plan->count && plan->count == plan->expected_nodes &&
           plan->flags & (GT_PLAN_SERIAL | GT_PLAN_BRANCHES) &&
           !(plan->flags & (GT_PLAN_CONDITIONAL | GT_PLAN_INCOMPLETE));
}

/* Sorts a complete plan's nodes into groups, unless that has been done. */
void gt_plan_find_groups(struct gt_plan *plan);
void gt_plan_forget_groups(struct gt_plan *plan);

#endif
