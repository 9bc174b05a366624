#include "tools/model/spans/plan.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

void gt_plan_define(struct gt_plan *plan, const struct gt_rec_plan *record) {
    if (plan->count && plan->count == plan->expected_nodes) {
        return;
    }
    plan->id = record->id;
    plan->flags = record->flags;
    plan->expected_nodes = record->nodes;
    plan->marks = record->marks;
    plan->count = 0;
    plan->last_node = 0;
}

/* Returns the shared copy of `op`. The key is a hash of the node's record without its id, plan and
 * marks, so that equal nodes of different plans share a copy. */
static const struct gt_op *share(struct gt_idmap *shared, struct gt_rec_node node,
                                 const struct gt_op *op) {
    node.id = node.plan = node.start_mark = node.end_mark = node.starts_beside = 0;
    node.collectives = node.collectives != 0;
    node.kernel = (uintptr_t)op->kernel;
    uint64_t key = gt_hash_bytes(GT_HASH_START, &node, sizeof node);
    struct gt_op *copy = gt_idmap_get(shared, key);
    if (!copy) {
        copy = gt_alloc(sizeof *copy);
        *copy = *op;
        gt_put(shared, key, copy);
    }
    return copy;
}

static uint32_t mark_of(uint64_t field) {
    return field < UINT32_MAX ? (uint32_t)field : UINT32_MAX;
}

void gt_plan_add(struct gt_plan *plan, struct gt_idmap *shared, const struct gt_rec_node *record,
                 const struct gt_op *op) {
    if (plan->count >= plan->expected_nodes || record->id <= plan->last_node) {
        return;
    }
    plan->last_node = record->id;
    plan->nodes = gt_reserve(plan->nodes, &plan->capacity, plan->count + 1, sizeof *plan->nodes);
    plan->nodes[plan->count++] = (struct gt_node){.op = share(shared, *record, op),
                                                  .start_mark = mark_of(record->start_mark),
                                                  .end_mark = mark_of(record->end_mark),
                                                  .starts_beside = record->starts_beside};
}

void gt_plan_find_groups(struct gt_plan *plan) {
    if (plan->groups) {
        return;
    }
    struct gt_idmap firsts = {0}; /* the `group_of_node` of each group's first node */
    size_t capacity = 0;
    plan->group_of_node = gt_alloc(plan->count * sizeof *plan->group_of_node);
    for (size_t i = 0; i < plan->count; i++) {
        const struct gt_op *op = plan->nodes[i].op;
        const uint32_t *first = gt_idmap_get(&firsts, (uintptr_t)op);
        plan->group_of_node[i] = first ? *first : (uint32_t)plan->group_count++;
        if (!first) {
            gt_put(&firsts, (uintptr_t)op, &plan->group_of_node[i]);
        }
        plan->groups = gt_reserve(plan->groups, &capacity, plan->group_count, sizeof *plan->groups);
        plan->groups[plan->group_of_node[i]].op = op;
        plan->groups[plan->group_of_node[i]].count++;
    }
    gt_idmap_clear(&firsts, NULL);
}

void gt_plan_forget_groups(struct gt_plan *plan) {
    free(plan->groups);
    free(plan->group_of_node);
    plan->groups = NULL;
    plan->group_of_node = NULL;
    plan->group_count = 0;
}

bool gt_plan_fits(const struct gt_plan *plan, size_t marks) {
    bool fits = marks && marks == plan->marks && plan->count == plan->expected_nodes &&
                plan->count <= marks;
    for (size_t i = 0; fits && i < plan->count; i++) {
        fits = plan->nodes[i].start_mark < marks && plan->nodes[i].end_mark < marks;
    }
    return fits;
}
