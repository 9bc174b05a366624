#include "preload/output/segment_state.h"

#include <stdlib.h>
#include <string.h>

#include "preload/output/allocations.h"

struct definition {
    uint64_t segment;          /* the last that states it */
    uint64_t retired_pass;     /* plus 1; 0 while in force */
    struct gt_rec_node *nodes; /* of a plan, in the order of their ids */
    size_t node_count, node_room;
    struct gt_record record;
    char texts[];
};

static void encode(struct gt_segment_state *ledger, const struct gt_record *record);

/* Returns whether this segment lacked it. */
static bool state_alone(struct gt_segment_state *ledger, struct definition *definition) {
    bool lacking = definition && definition->segment != ledger->segment;
    if (lacking) {
        definition->segment = ledger->segment;
        encode(ledger, &definition->record);
    }
    return lacking;
}

static void state_node(struct gt_segment_state *ledger, const struct definition *plan,
                       size_t index) {
    encode(ledger, &(struct gt_record){GT_REC_NODE, .node = plan->nodes[index]});
}

/* Nothing refers to a node, so it comes with its plan. */
static void state(struct gt_segment_state *ledger, struct definition *definition) {
    if (state_alone(ledger, definition)) {
        for (size_t i = 0; i < definition->node_count; i++) {
            state_node(ledger, definition, i);
        }
    }
}

static void encode(struct gt_segment_state *ledger, const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    for (unsigned i = 0; i < layout->numbers; i++) {
        if (layout->codings[i] == GT_CODING_REF && record->numbers[i]) {
            state(ledger, gt_idmap_get(&ledger->definitions, record->numbers[i]));
        }
    }
    gt_encoder_add(ledger->encoder, record);
}

/* Returns NULL when out of memory. */
static struct definition *remember(struct gt_segment_state *ledger,
                                   const struct gt_record *record) {
    unsigned texts = gt_layouts[record->type].texts;
    struct definition *definition = gt_idmap_get(&ledger->definitions, record->numbers[0]);
    size_t bytes = sizeof *definition;
    if (definition) {
        return definition;
    }
    for (unsigned i = 0; i < texts; i++) {
        bytes += gt_record_text(record, i).size;
    }
    definition = calloc(1, bytes);
    if (!definition || !gt_idmap_put(&ledger->definitions, record->numbers[0], definition)) {
        free(definition);
        return NULL;
    }
    definition->record = *record;
    char *out = definition->texts;
    for (unsigned i = 0; i < texts; i++) {
        struct gt_text text = gt_record_text(record, i);
        gt_record_set_text(&definition->record, i, (struct gt_text){out, text.size});
        out = mempcpy(out, text.data, text.size);
    }
    return definition;
}

static void remember_node(struct definition *plan, const struct gt_rec_node *node) {
    if (plan->node_count == plan->node_room) {
        size_t room = 2 * plan->node_room + 8;
        struct gt_rec_node *nodes = reallocarray(plan->nodes, room, sizeof *nodes);
        if (!nodes) {
            return;
        }
        plan->nodes = nodes;
        plan->node_room = room;
    }
    plan->nodes[plan->node_count++] = *node;
}

/* After a frame that could not be written, the same records come again. */
static void put_node(struct gt_segment_state *ledger, const struct gt_record *record) {
    struct definition *plan = gt_idmap_get(&ledger->definitions, record->node.plan);
    if (plan && plan->node_count && record->node.id <= plan->nodes[plan->node_count - 1].id) {
        state(ledger, plan);
        return;
    }
    encode(ledger, record);
    if (plan) {
        remember_node(plan, &record->node);
    }
}

/* What has no call is from outside a window, and in order. */
static void track_allocations(struct gt_segment_state *ledger, const struct gt_record *record) {
    if (record->type == GT_REC_CALL) {
        ledger->call_start_ns = record->call.start_ns;
        ledger->call_end_ns = record->call.start_ns + record->call.duration_ns;
        ledger->call_stack = record->call.stack;
    } else if (record->type == GT_REC_ALLOC) {
        struct gt_rec_alloc alloc = record->alloc;
        alloc.stack = alloc.call ? ledger->call_stack : 0;
        gt_allocations_add(&ledger->allocations, &alloc, alloc.call ? ledger->call_end_ns : 0);
    } else if (record->type == GT_REC_FREE) {
        gt_allocations_remove(&ledger->allocations, &record->free,
                              record->free.call ? ledger->call_start_ns : UINT64_MAX);
    } else if (gt_allocations_ends_context(record)) {
        gt_allocations_end_context(&ledger->allocations, record->life.definition);
    }
}

void gt_segment_state_put(struct gt_segment_state *ledger, const struct gt_record *record) {
    struct definition *definition;
    if (record->type == GT_REC_RETIRE) {
        definition = gt_idmap_get(&ledger->definitions, record->retire.id);
        if (definition && !definition->retired_pass) {
            definition->retired_pass = ledger->pass + 1;
            ledger->retired++;
        }
    } else if (record->type == GT_REC_NODE) {
        put_node(ledger, record);
    } else if (gt_layouts[record->type].role != GT_ROLE_EVENT &&
               (definition = remember(ledger, record))) {
        state(ledger, definition);
    } else {
        encode(ledger, record);
    }
    if (ledger->limited) {
        track_allocations(ledger, record);
    }
}

void gt_segment_state_begin_segment(struct gt_segment_state *ledger) {
    ledger->segment++;
    ledger->next_restated = 0;
    ledger->nodes_to_restate = 0;
}

/* Under a limit all definitions are restated, used or not: the records that a kill leaves in the
 * buffers may need any of them. */
bool gt_segment_state_restate(struct gt_segment_state *ledger) {
    if (ledger->nodes_to_restate) {
        /* One at a time, so that a frame can end among them. */
        const struct definition *plan = ledger->definitions.slots[ledger->next_restated - 1].value;
        state_node(ledger, plan, plan->node_count - ledger->nodes_to_restate--);
        return true;
    }
    size_t index = ledger->next_restated++;
    if (index < ledger->definitions.capacity) {
        struct definition *definition = ledger->definitions.slots[index].value;
        if (definition &&
            (ledger->limited || gt_layouts[definition->record.type].role == GT_ROLE_STANDING) &&
            state_alone(ledger, definition)) {
            ledger->nodes_to_restate = definition->node_count;
        }
        return true;
    }
    index -= ledger->definitions.capacity;
    if (index >= ledger->allocations.capacity) {
        return false;
    }
    const struct gt_allocation *allocation = ledger->allocations.slots[index].value;
    if (allocation) {
        encode(ledger, &(struct gt_record){GT_REC_ALLOC, .alloc = allocation->record});
    }
    return true;
}

/* The last call that uses a definition may be committed just after it is retired, and so come a
 * pass or two later. Should one come later still, an earlier segment has its definition. */
static bool free_if_long_retired(void *value, void *user) {
    struct gt_segment_state *ledger = user;
    struct definition *definition = value;
    bool doomed = definition->retired_pass && definition->retired_pass + 1 < ledger->pass;
    if (doomed) {
        ledger->retired--;
        free(definition->nodes);
        free(definition);
    }
    return doomed;
}

void gt_segment_state_end_pass(struct gt_segment_state *ledger) {
    ledger->pass++;
    if (ledger->retired) {
        gt_idmap_remove_if(&ledger->definitions, free_if_long_retired, ledger);
    }
}
