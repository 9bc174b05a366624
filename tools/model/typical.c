#include "tools/model/typical.h"

#include <stdlib.h>

#include "formats/mix.h"
#include "tools/base/alloc.h"

enum {
    RECENT = 4,
    LEVELS = sizeof(struct gt_likeness) / sizeof(uint64_t),
    MOST_KINDS = 1 << 18,
};

/* The first sample ran with cold caches, so it counts only until there is another. The same goes
 * for a doubtful one. */
struct kind {
    uint64_t stopgap_ns;
    uint64_t recent_ns[RECENT];
    uint64_t count;
    bool is_closest;
};

struct gt_likeness gt_likeness_of(const struct gt_op *ops, size_t count, const void *graph,
                                  uint64_t *history) {
    uint64_t exact = (uintptr_t)graph;
    uint64_t rough = 0;
    for (const struct gt_op *op = ops; op < ops + count; op++) {
        uint64_t what = gt_mix(gt_mix((uintptr_t)op->kernel, op->kind),
                               op->direction | op->from_kind << 8 | op->to_kind << 16);
        rough = gt_mix(gt_mix(rough, what), op->bytes ? (uint64_t)__builtin_clzll(op->bytes) : 0);
        exact = gt_mix(gt_mix(exact, what), op->bytes ^ op->dynamic_shared_bytes);
        for (size_t i = 0; i < 3; i++) {
            exact = gt_mix(exact, (uint64_t)op->grid[i] << 32 | op->block[i]);
        }
    }
    struct gt_likeness likeness = {{gt_mix(*history, exact), exact, rough}};
    *history = gt_mix_history(*history, exact);
    return likeness;
}

static bool free_if_closest(void *kind, void *unused) {
    bool closest = ((struct kind *)kind)->is_closest;
    (void)unused;
    if (closest) {
        free(kind);
    }
    return closest;
}

static void make_room(struct gt_typical *typical) {
    if (typical->kinds.count >= MOST_KINDS) {
        gt_idmap_remove_if(&typical->kinds, free_if_closest, NULL);
        if (typical->kinds.count >= MOST_KINDS / 2) {
            gt_typical_free(typical);
        }
    }
}

void gt_typical_add(struct gt_typical *typical, const struct gt_likeness *likeness,
                    uint64_t duration_ns, bool doubtful) {
    make_room(typical);
    for (size_t level = 0; level < LEVELS; level++) {
        struct kind *kind = gt_idmap_get(&typical->kinds, likeness->keys[level]);
        if (!kind) {
            kind = gt_alloc(sizeof *kind);
            *kind = (struct kind){.stopgap_ns = duration_ns, .is_closest = level == 0};
            gt_put(&typical->kinds, likeness->keys[level], kind);
        } else if (!doubtful) {
            kind->recent_ns[kind->count++ % RECENT] = duration_ns;
        }
    }
}

uint64_t gt_typical_ns(const struct gt_typical *typical, const struct gt_likeness *likeness) {
    for (size_t level = 0; level < LEVELS; level++) {
        const struct kind *kind = gt_idmap_get(&typical->kinds, likeness->keys[level]);
        if (!kind) {
            continue;
        }
        uint64_t total_ns = 0;
        for (size_t i = 0; i < RECENT; i++) {
            total_ns += kind->recent_ns[i];
        }
        return kind->count ? total_ns / (kind->count < RECENT ? kind->count : RECENT)
                           : kind->stopgap_ns;
    }
    return 0;
}

void gt_typical_free(struct gt_typical *typical) {
    gt_idmap_clear(&typical->kinds, free);
}
