#include "preload/output/segment_state.h"

#include <stdlib.h>
#include <string.h>

#include "formats/trace/allocations.h"

/* A stored copy of a definition, or of a record with the role STANDING (see schema.h). */
struct definition {
    uint64_t segment;          /* the latest segment that contains it */
    uint64_t retired_pass;     /* the pass that retired it, plus 1; 0 if not retired */
    struct gt_rec_node *nodes; /* for a plan: its nodes, in the order of their ids */
    size_t node_count, node_capacity;
    struct gt_record record;
    char texts[];
};

static void encode(struct gt_segment_state *state, const struct gt_record *record);

/* Encodes the definition if the current segment lacks it, and returns whether it did. A plan's
 * nodes are not encoded. `definition` may be NULL. */
static bool encode_if_lacking(struct gt_segment_state *state, struct definition *definition) {
    bool lacking = definition && definition->segment != state->segment;
    if (lacking) {
        definition->segment = state->segment;
        encode(state, &definition->record);
    }
    return lacking;
}

static void encode_node(struct gt_segment_state *state, const struct definition *plan,
                        size_t index) {
    encode(state, &(struct gt_record){GT_REC_NODE, .node = plan->nodes[index]});
}

/* Encodes the definition unless the current segment has it. A plan's nodes are encoded with the
 * plan, because no record refers to a node and so nothing else would bring them into the
 * segment. */
static void encode_definition(struct gt_segment_state *state, struct definition *definition) {
    if (encode_if_lacking(state, definition)) {
        for (size_t i = 0; i < definition->node_count; i++) {
            encode_node(state, definition, i);
        }
    }
}

/* Encodes the definitions that the record refers to, recursively, and then the record. */
static void encode(struct gt_segment_state *state, const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    for (unsigned i = 0; i < layout->numbers; i++) {
        if (layout->codings[i] == GT_CODING_REF && record->numbers[i]) {
            encode_definition(state, gt_idmap_get(&state->definitions, record->numbers[i]));
        }
    }
    gt_encoder_add(state->encoder, record);
}

/* Returns the stored copy of the record, and makes it first if there is none. Returns NULL when out
 * of memory. */
static struct definition *remember(struct gt_segment_state *state, const struct gt_record *record) {
    unsigned texts = gt_layouts[record->type].texts;
    struct definition *definition = gt_idmap_get(&state->definitions, record->numbers[0]);
    size_t bytes = sizeof *definition;
    if (definition) {
        return definition;
    }
    for (unsigned i = 0; i < texts; i++) {
        bytes += gt_record_text(record, i).size;
    }
    definition = calloc(1, bytes);
    if (!definition || !gt_idmap_put(&state->definitions, record->numbers[0], definition)) {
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
    if (plan->node_count == plan->node_capacity) {
        size_t capacity = 2 * plan->node_capacity + 8;
        struct gt_rec_node *nodes = reallocarray(plan->nodes, capacity, sizeof *nodes);
        if (!nodes) {
            return;
        }
        plan->nodes = nodes;
        plan->node_capacity = capacity;
    }
    plan->nodes[plan->node_count++] = *node;
}

/* Encodes a NODE record and stores it with its plan. The same node can arrive twice, because the
 * writer reads records from the buffers again after a failed write. For such a repeat, this only
 * makes sure that the segment has the plan. */
static void put_node(struct gt_segment_state *state, const struct gt_record *record) {
    struct definition *plan = gt_idmap_get(&state->definitions, record->node.plan);
    if (plan && plan->node_count && record->node.id <= plan->nodes[plan->node_count - 1].id) {
        encode_definition(state, plan);
        return;
    }
    encode(state, record);
    if (plan) {
        remember_node(plan, &record->node);
    }
}

/* Updates the table of live allocations from the record. An ALLOC or FREE takes its time from the
 * CALL record before it, and the table uses those times to detect a reused address. An ALLOC or
 * FREE from outside the recording window has no CALL (its `call` is 0). Such records arrive in
 * their true order, so they get times that disable that check. */
static void track_allocations(struct gt_segment_state *state, const struct gt_record *record) {
    if (record->type == GT_REC_CALL) {
        state->call_start_ns = record->call.start_ns;
        state->call_end_ns = record->call.start_ns + record->call.duration_ns;
        state->call_stack = record->call.stack;
        state->call_origin = record->call.origin;
    } else if (record->type == GT_REC_ALLOC) {
        struct gt_rec_alloc alloc = record->alloc;
        alloc.stack = alloc.call ? state->call_stack : 0;
        alloc.origin = alloc.call ? state->call_origin : alloc.origin;
        gt_allocations_add(&state->allocations, &alloc, alloc.call ? state->call_end_ns : 0);
    } else if (record->type == GT_REC_FREE) {
        gt_allocations_remove(&state->allocations, &record->free,
                              record->free.call ? state->call_start_ns : UINT64_MAX);
    } else if (gt_allocations_ends_context(record)) {
        gt_allocations_end_context(&state->allocations, record->life.definition);
    }
}

void gt_segment_state_put(struct gt_segment_state *state, const struct gt_record *record) {
    struct definition *definition;
    if (record->type == GT_REC_RETIRE) {
        definition = gt_idmap_get(&state->definitions, record->retire.id);
        if (definition && !definition->retired_pass) {
            definition->retired_pass = state->pass + 1;
            state->retired++;
        }
    } else if (record->type == GT_REC_NODE) {
        put_node(state, record);
    } else if (gt_layouts[record->type].role != GT_ROLE_EVENT &&
               (definition = remember(state, record))) {
        encode_definition(state, definition);
    } else {
        encode(state, record);
    }
    track_allocations(state, record);
}

void gt_segment_state_begin_segment(struct gt_segment_state *state) {
    state->segment++;
    state->next_restated = 0;
    state->nodes_to_restate = 0;
}

/* Unless `limited` is set, this repeats only the records with the role STANDING, and a definition
 * is repeated when the segment first uses it. Otherwise it repeats every definition. That is
 * because earlier segments may be gone, and if the process is killed, the records left in its
 * buffers may refer to any definition. */
bool gt_segment_state_restate(struct gt_segment_state *state) {
    if (state->nodes_to_restate) {
        /* Each step encodes only one node, so that a data frame can end in the middle of a large
         * plan. */
        const struct definition *plan = state->definitions.slots[state->next_restated - 1].value;
        encode_node(state, plan, plan->node_count - state->nodes_to_restate--);
        return true;
    }
    size_t index = state->next_restated++;
    if (index < state->definitions.capacity) {
        struct definition *definition = state->definitions.slots[index].value;
        if (definition &&
            (state->limited || gt_layouts[definition->record.type].role == GT_ROLE_STANDING) &&
            encode_if_lacking(state, definition)) {
            state->nodes_to_restate = definition->node_count;
        }
        return true;
    }
    index -= state->definitions.capacity;
    if (!state->limited || index >= state->allocations.capacity) {
        return false;
    }
    const struct gt_allocation *allocation = state->allocations.slots[index].value;
    if (allocation) {
        encode(state, &(struct gt_record){GT_REC_ALLOC, .alloc = allocation->record});
    }
    return true;
}

/* A retired definition is kept for two more passes over the buffers, because the last call that
 * uses it may be committed just after it is retired. If that call arrives even later, the reader
 * must get the definition from an earlier segment. */
static bool free_if_long_retired(void *value, void *user) {
    struct gt_segment_state *state = user;
    struct definition *definition = value;
    bool expired = definition->retired_pass && definition->retired_pass + 1 < state->pass;
    if (expired) {
        state->retired--;
        free(definition->nodes);
        free(definition);
    }
    return expired;
}

void gt_segment_state_end_pass(struct gt_segment_state *state) {
    state->pass++;
    if (state->retired) {
        gt_idmap_remove_if(&state->definitions, free_if_long_retired, state);
    }
}
