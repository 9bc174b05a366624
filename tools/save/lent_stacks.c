#include "tools/save/lent_stacks.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

enum {
    /* Kinds are told apart by the kernel, then by its shape, then by the work before it. */
    LEVELS = 3,
    /* This bounds the memory for a program whose grids keep changing. */
    MOST_KINDS = 1 << 16,
};

struct kind {
    uint64_t stack; /* the latest */
    bool is_in_part;
};

void gt_lent_stacks_add_record(struct gt_lent_stacks *stacks, const struct gt_record *record) {
    const struct gt_rec_call *call = &stacks->call;
    if (record->type == GT_REC_CALL) {
        stacks->call = record->call;
    } else if (record->type == GT_REC_WORK && call->stack && record->work.call == call->id) {
        *(uint64_t *)gt_item_for(&stacks->of_calls, call->id, sizeof call->stack) = call->stack;
    }
}

static void find_keys(struct gt_lent_stacks *stacks, const struct gt_op *op, uint64_t *keys) {
    uint64_t *before = gt_item_for(&stacks->streams, op->stream->index, sizeof *before);
    keys[0] = gt_hash_mix(gt_hash_mix((uintptr_t)op->call.function, (uintptr_t)op->kernel),
                          op->kind == GT_OP_GRAPH ? op->graph_handle : op->direction);
    keys[1] = keys[0];
    for (int i = 0; i < 3; i++) {
        keys[1] = gt_hash_mix(keys[1], (uint64_t)op->grid[i] << 32 | op->block[i]);
    }
    keys[2] = gt_hash_mix(keys[1], *before);
    *before = keys[0];
}

uint64_t gt_lent_stacks_add_op(struct gt_lent_stacks *stacks, const struct gt_op *op,
                               bool is_kept) {
    uint64_t *found = gt_idmap_take(&stacks->of_calls, op->call.id);
    uint64_t own = found ? *found : 0;
    free(found);
    if (op->call.place && op->call.place->origin) {
        return 0; /* its Python stack gives its line */
    }
    uint64_t keys[LEVELS];
    uint64_t nearest = 0;
    struct kind *kind = NULL;
    find_keys(stacks, op, keys);
    for (size_t level = 0; level < LEVELS; level++) {
        struct kind *narrower = level && stacks->kinds.count >= MOST_KINDS
                                    ? gt_idmap_get(&stacks->kinds, keys[level])
                                    : gt_item_for(&stacks->kinds, keys[level], sizeof *kind);
        kind = narrower ? narrower : kind;
        if (kind) {
            kind->stack = own ? own : kind->stack;
            nearest = kind->stack ? kind->stack : nearest;
        }
    }
    bool is_first = kind && is_kept && !kind->is_in_part;
    if (is_first) {
        kind->is_in_part = true;
    }
    return is_first && !own ? nearest : 0;
}

void gt_lent_stacks_free(struct gt_lent_stacks *stacks) {
    gt_idmap_clear(&stacks->of_calls, free);
    gt_idmap_clear(&stacks->kinds, free);
    gt_idmap_clear(&stacks->streams, free);
}
