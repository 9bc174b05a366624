#include "tools/model/spans/typical.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

enum {
    RECENT = 4, /* a typical duration is the mean of up to this many of the latest samples */
    LEVELS = sizeof((struct gt_likeness *)0)->keys / sizeof(uint64_t),
    MOST_KINDS = 1 << 18,
    /* Until a kind of work has FEW_SAMPLES samples, any sample above OUTLYING_TIMES the recent
     * median is left out of the mean. This is because samples become rarer as a run goes on, so a
     * few disturbed ones at its start would stand for most of the run. With more samples, all
     * count, because the work may really vary that much. */
    FEW_SAMPLES = 24,
    OUTLYING_TIMES = 3,
    /* Sampling times one in this many of a common kind (preload/timing/common/sampler.c). */
    SAMPLE_PERIOD = 512,
};

/* How far a sample can be trusted. Each kind of work uses only its most reliable samples, and
 * forgets the others when a better one arrives. FIRST is a kind's first sample, which ran with cold
 * caches. */
enum reliability {
    DOUBTFUL,
    FIRST,
    SOUND,
};

struct kind {
    uint64_t typical_ns;
    uint64_t recent_ns[RECENT];
    uint64_t count;
    /* The fully timed durations since the last that were lent to the sampled kind like this. */
    uint64_t unlent_ns;
    uint16_t unlent_count;
    bool is_most_specific, is_sampled;
    enum reliability reliability;
};

struct gt_likeness gt_likeness_of(const struct gt_op *ops, size_t count,
                                  const struct gt_plan *graph, uint64_t *history) {
    uint64_t exact = graph ? gt_hash_mix(0, graph->id) : 0;
    uint64_t rough = count && ops->kind == GT_OP_GRAPH ? ops->graph_handle : 0;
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
    struct gt_likeness likeness = {{gt_hash_mix(*history, exact), exact, rough},
                                   .mode = count ? ops->mode : 0,
                                   .is_apart = count && ops->is_apart};
    *history = gt_hash_mix_history(*history, exact);
    return likeness;
}

static bool free_if_most_specific(void *kind, void *unused) {
    bool most_specific = ((struct kind *)kind)->is_most_specific;
    (void)unused;
    if (most_specific) {
        free(kind);
    }
    return most_specific;
}

/* Keeps the table within MOST_KINDS entries. When it is full, drops the entries for the most
 * specific key (keys[0]). If the table is still half full, drops everything. */
static void make_room(struct gt_typical *typical) {
    if (typical->kinds.count >= MOST_KINDS) {
        gt_idmap_remove_if(&typical->kinds, free_if_most_specific, NULL);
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

/* Adds a sample and updates the kind's typical duration. Returns whether the sample is an
 * outlier. */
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

/* Returns the key of one level, among the work's own durations or among the others. */
static uint64_t key_of(const struct gt_likeness *likeness, size_t level, bool is_own) {
    return likeness->is_apart == is_own ? ~likeness->keys[level] : likeness->keys[level];
}

/* Gives the sampled kind as many samples of fully timed work as sampling would have taken, so that
 * it follows a lasting change. Each is the mean of all the work that it stands for. */
static void lend(struct kind *timed, struct kind *sampled, uint64_t duration_ns) {
    timed->unlent_ns += duration_ns;
    if (++timed->unlent_count < SAMPLE_PERIOD) {
        return;
    }
    if (sampled && sampled->is_sampled) {
        sampled->count = sampled->reliability == SOUND ? sampled->count : 0;
        sampled->reliability = SOUND;
        add_sample(sampled, timed->unlent_ns / SAMPLE_PERIOD);
    }
    timed->unlent_ns = timed->unlent_count = 0;
}

bool gt_typical_add(struct gt_typical *typical, const struct gt_likeness *likeness,
                    uint64_t duration_ns, bool doubtful) {
    bool outlying = false;
    bool is_sampled = likeness->mode == GT_MODE_SAMPLED;
    typical->has_apart |= likeness->is_apart;
    /* The other modes keep work from overlapping, which changes its time. */
    bool lends = typical->has_apart && !doubtful &&
                 (likeness->mode == GT_MODE_EVENTS || likeness->mode == GT_MODE_STAMPS);
    make_room(typical);
    for (size_t level = 0; level < LEVELS; level++) {
        struct kind *kind = gt_idmap_get(&typical->kinds, key_of(likeness, level, true));
        enum reliability reliability = doubtful ? DOUBTFUL : kind ? SOUND : FIRST;
        if (!kind) {
            kind = gt_alloc(sizeof *kind);
            kind->is_most_specific = level == 0;
            gt_put(&typical->kinds, key_of(likeness, level, true), kind);
        }
        kind->is_sampled |= is_sampled;
        if (lends) {
            lend(kind, gt_idmap_get(&typical->kinds, key_of(likeness, level, false)), duration_ns);
        }
        if (reliability > kind->reliability) {
            kind->reliability = reliability;
            kind->count = 0;
        }
        if (reliability == kind->reliability) {
            outlying |= add_sample(kind, duration_ns) && kind->is_most_specific;
        }
    }
    return outlying && (is_sampled || !typical->has_apart);
}

static uint64_t find_ns(const struct gt_typical *typical, const struct gt_likeness *likeness,
                        enum reliability least) {
    for (size_t level = 0; level < LEVELS; level++) {
        const struct kind *kind = gt_idmap_get(&typical->kinds, key_of(likeness, level, true));
        /* Sound durations from the other kind of timing are better than none, or than poor ones. */
        if ((!kind || kind->reliability < SOUND) && (typical->has_apart || likeness->is_apart)) {
            const struct kind *other =
                gt_idmap_get(&typical->kinds, key_of(likeness, level, false));
            kind = other && (!kind || other->reliability > kind->reliability) ? other : kind;
        }
        if (kind && kind->reliability >= least) {
            return kind->typical_ns;
        }
    }
    return 0;
}

uint64_t gt_typical_ns(const struct gt_typical *typical, const struct gt_likeness *likeness) {
    return find_ns(typical, likeness, DOUBTFUL);
}

uint64_t gt_typical_sound_ns(const struct gt_typical *typical, const struct gt_likeness *likeness) {
    return find_ns(typical, likeness, FIRST);
}

void gt_typical_free(struct gt_typical *typical) {
    gt_idmap_clear(&typical->kinds, free);
}
