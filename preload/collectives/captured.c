#include "preload/collectives/captured.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "formats/util/idmap.h"
#include "preload/collectives/communicators.h"

/* What one node runs. Nodes that run the same share it, so a program that captures again and again
 * gets the same plan. It is never freed. */
struct content {
    uint64_t field; /* even, and not 0 */
    size_t count;
    struct gt_rec_collective collectives[];
};

struct node {
    const struct content *content;
    size_t index;
    bool continues;
};

/* A plan's nodes that run collectives. Those that continue a node are directly behind it. */
struct plan {
    struct node *nodes;
    size_t count, capacity;
};

static struct gt_lock lock;
static struct gt_idmap by_hash, by_field, plans;
static _Atomic bool has_plans;

uint64_t gt_collectives_next_id(void) {
    static _Atomic uint64_t last;
    return ++last;
}

static struct content *new_content(const struct gt_rec_collective *collectives, size_t count) {
    struct content *content = malloc(sizeof *content + count * sizeof *collectives);
    for (size_t i = 0; content && i < count; i++) {
        struct gt_rec_collective *kept = &content->collectives[i];
        *kept = collectives[i];
        kept->id = kept->batch = kept->thread = kept->start_ns = 0;
        content->count = count;
    }
    return content;
}

uint64_t gt_captured_define(const struct gt_rec_collective *collectives, size_t count) {
    struct content *content = count ? new_content(collectives, count) : NULL;
    if (!content) {
        return 0;
    }
    uint64_t hash = gt_hash_memory(content->collectives, count * sizeof *collectives);
    gt_lock(&lock);
    const struct content *known = gt_idmap_get(&by_hash, hash);
    content->field = 2 * (by_field.count + 1);
    if (!known && gt_idmap_put(&by_field, content->field, content)) {
        gt_idmap_put(&by_hash, hash, content);
        known = content;
    } else {
        free(content);
    }
    gt_unlock(&lock);
    return known ? known->field : 0;
}

static void insert(struct plan *plan, struct node node) {
    size_t at = plan->count;
    while (node.continues && at && plan->nodes[at - 1].content != node.content) {
        at--;
    }
    if (!at && node.continues) {
        return; /* the program has disabled or removed the first node */
    }
    if (plan->count == plan->capacity) {
        struct node *nodes = reallocarray(plan->nodes, 2 * plan->capacity + 8, sizeof node);
        if (!nodes) {
            return;
        }
        plan->nodes = nodes;
        plan->capacity = 2 * plan->capacity + 8;
    }
    memmove(&plan->nodes[at + 1], &plan->nodes[at], (plan->count++ - at) * sizeof node);
    plan->nodes[at] = node;
}

void gt_captured_add_node(uint64_t plan_id, size_t index, uint64_t collectives) {
    gt_lock(&lock);
    struct plan *plan = gt_idmap_get(&plans, plan_id);
    if (!plan && (plan = calloc(1, sizeof *plan)) && !gt_idmap_put(&plans, plan_id, plan)) {
        free(plan);
        plan = NULL;
    }
    const struct content *content = gt_idmap_get(&by_field, collectives & ~UINT64_C(1));
    if (plan && content) {
        insert(plan, (struct node){content, index, collectives & 1});
        has_plans = true;
    }
    gt_unlock(&lock);
}

void gt_captured_end_plan(uint64_t plan_id) {
    gt_lock(&lock);
    struct plan *plan = gt_idmap_take(&plans, plan_id);
    gt_unlock(&lock);
    if (plan) {
        free(plan->nodes);
        free(plan);
    }
}

static void put(const struct gt_call_record *launch, const struct gt_record *record) {
    if (!launch->muted && !gt_queue_put(launch->thread->queue, launch->end_ns, record, 1)) {
        launch->thread->queue->buffer->lost++;
    }
}

static void launch_batch(const struct gt_rec_collective *collectives, size_t count,
                         const struct node *nodes, size_t node_count,
                         const struct gt_call_record *launch) {
    struct gt_record record;
    uint64_t batch = 0;
    record.type = GT_REC_COLLECTIVE;
    for (size_t i = 0; i < count; i++) {
        record.collective = collectives[i];
        if (!gt_communicators_number(&record.collective)) {
            return;
        }
        record.collective.id = gt_collectives_next_id();
        record.collective.batch = batch = batch ? batch : record.collective.id;
        record.collective.thread = launch->thread->id;
        record.collective.start_ns = launch->start_ns;
        record.collective.graph_call = launch->id;
        put(launch, &record);
    }
    record.type = GT_REC_BATCH_WORK;
    for (size_t i = 0; i < node_count; i++) {
        record.batch_work = (struct gt_rec_batch_work){launch->id, batch, nodes[i].index + 1};
        put(launch, &record);
    }
    record.type = GT_REC_BATCH_END;
    record.batch_end = (struct gt_rec_batch_end){.batch = batch, .works = node_count};
    put(launch, &record);
}

static void launch_content(const struct node *nodes, size_t node_count,
                           const struct gt_call_record *launch) {
    const struct gt_rec_collective *all = nodes->content->collectives;
    for (size_t first = 0, end = 0; first < nodes->content->count; first = end) {
        while (end < nodes->content->count && all[end].communicator == all[first].communicator) {
            end++;
        }
        launch_batch(&all[first], end - first, nodes, node_count, launch);
    }
}

void gt_captured_launched(uint64_t plan_id, const struct gt_call_record *launch) {
    if (!GT_LOAD_RELAXED(has_plans)) {
        return;
    }
    gt_lock(&lock);
    const struct plan *plan = gt_idmap_get(&plans, plan_id);
    for (size_t first = 0, end = 1; plan && first < plan->count; first = end++) {
        while (end < plan->count && plan->nodes[end].continues) {
            end++;
        }
        launch_content(&plan->nodes[first], end - first, launch);
    }
    gt_unlock(&lock);
}
