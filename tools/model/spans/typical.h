/* Remembers how long each kind of work has recently taken. That gives a duration to similar work
 * that was not timed, and a weight to each member of a chain.
 *
 * Where `gtrace control` has switched between sampling and full timing, each of the two has
 * durations of its own. Otherwise the last moments of a fully timed period, which is often one of
 * trouble, would stand for a long stretch of sampling after it. */
#ifndef GT_TOOLS_MODEL_SPANS_TYPICAL_H
#define GT_TOOLS_MODEL_SPANS_TYPICAL_H

#include "formats/util/hash.h"
#include "formats/util/idmap.h"
#include "tools/model/spans/plan.h"

/* Three hashes by which similar work is found. From the most specific to the least, they cover:
 *   - the work together with the three pieces of work before it on its stream;
 *   - the work alone: its kernels and launch shapes, its copy directions and sizes, or its graph;
 *   - only its kernels, its executable graph, its copy directions, and its sizes rounded down to a
 * power of two. */
struct gt_likeness {
    uint64_t keys[3];
    uint8_t mode; /* these two are those of the work's operations */
    bool is_apart;
};

/* Returns the likeness of the work that consists of `ops`. `history` is the stream's hash of its
 * recent work, and this call updates it. `graph` is the plan that the work launches, and is NULL
 * for other work. */
struct gt_likeness gt_likeness_of(const struct gt_op *ops, size_t count,
                                  const struct gt_plan *graph, uint64_t *history);

/* A hash table of recent durations, with an entry for each key of each gt_likeness. A zeroed
 * gt_typical is empty. */
struct gt_typical {
    struct gt_idmap kinds;
    bool has_apart;           /* some work was `is_apart` */
    uint8_t offered[1 << 14]; /* for gt_typical_wants: wrapping counts, by a hash of the work */
};

/* Quickly chooses a few durations of each kernel and shape, or size of copy: the first ones, and
 * then one now and then. They serve if it turns out later that similar work was not timed. */
static inline bool gt_typical_wants(struct gt_typical *typical, const struct gt_op *op) {
    enum {
        FIRST_WANTED = 4,
        WANTED_PERIOD = 64
    };
    uint64_t hash = gt_hash_mix((uintptr_t)op->kernel ^ op->bytes ^ (uint64_t)op->direction << 56,
                                (uint64_t)op->grid[1] << 32 | op->grid[0]);
    uint8_t count = typical->offered[hash % sizeof typical->offered]++;
    return count < FIRST_WANTED || count % WANTED_PERIOD == 0;
}

/* Adds a measured duration. `doubtful` says that its readings were disturbed (see gt_span). Returns
 * true if the duration is an outlier, so far above those of similar work that it is left out of the
 * typical duration. */
bool gt_typical_add(struct gt_typical *typical, const struct gt_likeness *likeness,
                    uint64_t duration_ns, bool doubtful);

/* Returns the typical duration under the most specific key that has one, or 0 if no similar work
 * has been timed. */
uint64_t gt_typical_ns(const struct gt_typical *typical, const struct gt_likeness *likeness);

/* Like gt_typical_ns, but passes over durations that come from doubtful readings. */
uint64_t gt_typical_sound_ns(const struct gt_typical *typical, const struct gt_likeness *likeness);

void gt_typical_free(struct gt_typical *typical);

#endif
