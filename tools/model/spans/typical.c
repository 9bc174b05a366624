#include "tools/model/spans/typical.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

enum {
    RECENT = 4,
    LEVELS = sizeof(struct gt_likeness) / sizeof(uint64_t),
    MOST_KINDS = 1 << 18,
    /* Samples grow rare, so the last few of a start that was disturbed would stand for most of the
     * run. Until a kind has this many, those far above its median stand only for themselves. From
     * then on all count, since the work may really vary so. */
    FEW_SAMPLES = 24,
    OUTLYING_TIMES = 3,
};

/* Samples count only until there is one of a better sort. The first ran with cold caches. */
enum sort {
    DOUBTFUL,
    FIRST,
    SOUND,
};

struct kind {
    uint64_t typical_ns;
    uint64_t recent_ns[RECENT];
    uint64_t count;
    enum sort sort;
    bool is_closest;
};

struct gt_likeness gt_likeness_of(const struct gt_op *ops, size_t count, const void *graph,
                                  uint64_t *history) {
    uint64_t exact = (uintptr_t)graph;
    uint64_t rough = 0;
    for (const struct gt_op *op = ops; op < ops + count; op++) {
        uint64_t what = gt_hash_mix(gt_hash_mix((uintptr_t)op->kernel, op->kind),
                                    op->direction | op->from_kind << 8 | op->to_kind << 16);
        rough = gt_hash_mix(gt_hash_mix(rough, what),
                            op->bytes ? (uint64_t)__builtin_clzll(op->bytes) : 0);
        exact = gt_hash_mix(gt_hash_mix(exact, what), op->bytes ^ op->dynamic_shared_bytes);
        for (size_t i = 0; i < 3; i++) {
            exact = gt_hash_mix(exact, (uint64_t)op->grid[i] << 32 | op->block[i]);
        }
    }
    struct gt_likeness likeness = {{gt_hash_mix(*history, exact), exact, rough}};
    *history = gt_hash_mix_history(*history, exact);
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

static uint64_t lower_median(const uint64_t *values, size_t count) {
    uint64_t median = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t no_greater = 0;
        for (size_t j = 0; j < count; j++) {
            no_greater += values[j] <= values[i];
        }
        median = 2 * no_greater >= count && values[i] < median ? values[i] : median;
    }
    return median;
}

/* Returns whether the sample is left out. */
static bool add_sample(struct kind *kind, uint64_t duration_ns) {
    kind->recent_ns[kind->count++ % RECENT] = duration_ns;
    size_t count = kind->count < RECENT ? kind->count : RECENT;
    uint64_t most_ns = kind->count < FEW_SAMPLES
                           ? OUTLYING_TIMES * lower_median(kind->recent_ns, count)
                           : UINT64_MAX;
    uint64_t total_ns = 0;
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (kind->recent_ns[i] <= most_ns) {
            total_ns += kind->recent_ns[i];
            used++;
        }
    }
    kind->typical_ns = used ? total_ns / used : duration_ns;
    return duration_ns > most_ns;
}

bool gt_typical_add(struct gt_typical *typical, const struct gt_likeness *likeness,
                    uint64_t duration_ns, bool doubtful) {
    bool outlying = false;
    make_room(typical);
    for (size_t level = 0; level < LEVELS; level++) {
        struct kind *kind = gt_idmap_get(&typical->kinds, likeness->keys[level]);
        enum sort sort = doubtful ? DOUBTFUL : kind ? SOUND : FIRST;
        if (!kind) {
            kind = gt_alloc(sizeof *kind);
            kind->is_closest = level == 0;
            gt_put(&typical->kinds, likeness->keys[level], kind);
        }
        if (sort > kind->sort) {
            kind->sort = sort;
            kind->count = 0;
        }
        if (sort == kind->sort) {
            outlying |= add_sample(kind, duration_ns) && kind->is_closest;
        }
    }
    return outlying;
}

uint64_t gt_typical_ns(const struct gt_typical *typical, const struct gt_likeness *likeness) {
    for (size_t level = 0; level < LEVELS; level++) {
        const struct kind *kind = gt_idmap_get(&typical->kinds, likeness->keys[level]);
        if (kind) {
            return kind->typical_ns;
        }
    }
    return 0;
}

void gt_typical_free(struct gt_typical *typical) {
    gt_idmap_clear(&typical->kinds, free);
}
