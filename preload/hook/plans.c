#include "preload/hook/plans.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/collectives/captured.h"
#include "preload/hook/call.h"

enum {
    /* The most nodes that a plan lists; a larger graph's plan is marked incomplete. A segment that
     * uses a plan repeats all its nodes, and one plan should not fill a segment. */
    MAX_NODES = 100000,
    /* Limits on "idle" plans, which no executable uses. A few are kept, because a program that
     * updates or rebuilds a graph in every iteration soon needs the same plan again. */
    MAX_IDLE_PLANS = 16,
    MAX_IDLE_NODES = 32768,
};

static struct gt_lock lock;
static struct gt_idmap by_content;
static struct gt_shared_plan *idle; /* newest first */

static bool runs(const struct gt_rec_node *node) {
    return node->kernel || node->bytes;
}

/* Sets the plan's node count, and returns a hash of all its records. */
static uint64_t count_and_hash(struct gt_node_list list, struct gt_rec_plan *plan) {
    uint64_t content = GT_HASH_START;
    for (size_t i = 0; i < list.count; i++) {
        struct gt_rec_node node = list.at(list.nodes, i);
        if (!runs(&node)) {
            continue;
        }
        if (plan->nodes == MAX_NODES) {
            plan->flags |= GT_PLAN_INCOMPLETE;
        } else {
            content = gt_hash_bytes(content, &node, sizeof node);
            plan->nodes++;
        }
    }
    return gt_hash_bytes(content, plan, sizeof *plan);
}

static uint64_t define(struct gt_node_list list, struct gt_rec_plan plan) {
    uint64_t id = gt_define(&(struct gt_record){GT_REC_PLAN, .plan = plan});
    for (size_t i = 0, left = plan.nodes; left; i++) {
        struct gt_record record = {GT_REC_NODE, .node = list.at(list.nodes, i)};
        if (runs(&record.node)) {
            record.node.plan = id;
            gt_define(&record);
            if (record.node.collectives) {
                gt_captured_add_node(id, plan.nodes - left, record.node.collectives);
            }
            left--;
        }
    }
    return id;
}

static void remove_from_idle(const struct gt_shared_plan *plan) {
    struct gt_shared_plan **link = &idle;
    while (*link != plan) {
        link = &(*link)->next_idle;
    }
    *link = plan->next_idle;
}

struct gt_shared_plan *gt_plans_acquire(struct gt_rec_plan record, struct gt_node_list list) {
    uint64_t content = count_and_hash(list, &record);
    gt_lock(&lock);
    struct gt_shared_plan *plan = gt_idmap_get(&by_content, content);
    if (plan) {
        if (!plan->users++) {
            remove_from_idle(plan);
        }
    } else if ((plan = malloc(sizeof *plan)) && gt_idmap_put(&by_content, content, plan)) {
        *plan = (struct gt_shared_plan){
            .id = define(list, record), .content = content, .nodes = record.nodes, .users = 1};
    } else {
        free(plan);
        plan = NULL;
    }
    gt_unlock(&lock);
    return plan;
}

static void retire_excess(void) {
    size_t plans = 0;
    uint64_t nodes = 0;
    for (struct gt_shared_plan **link = &idle, *plan; (plan = *link);) {
        if (plans < MAX_IDLE_PLANS && nodes + plan->nodes <= MAX_IDLE_NODES) {
            plans++;
            nodes += plan->nodes;
            link = &plan->next_idle;
        } else {
            *link = plan->next_idle;
            gt_retire(plan->id);
            gt_captured_end_plan(plan->id);
            gt_idmap_take(&by_content, plan->content);
            free(plan);
        }
    }
}

void gt_plans_release(struct gt_shared_plan *plan) {
    if (!plan) {
        return;
    }
    gt_lock(&lock);
    if (!--plan->users) {
        plan->next_idle = idle;
        idle = plan;
        retire_excess();
    }
    gt_unlock(&lock);
}
