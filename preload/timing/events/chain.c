#include "preload/timing/events/chain.h"

#include "formats/util/hash.h"
#include "preload/base/os.h"

enum {
    SLOTS = 1 << 14,
    /* A long chain gets an event after every LONGEST_SPAN kernels, so that even a chain that never
     * ends is timed. */
    LONGEST_SPAN = 256,
    /* A probe times a chain's kernels one by one. It shows whether they would still overlap, and
     * gives reports the proportions in which to divide the chain's span. The first FIRST_PROBES
     * runs of a chain are probes, and then one in PROBE_PERIOD. */
    FIRST_PROBES = 3,
    PROBE_PERIOD = 32,
    LONGEST_PROBE = 64, /* a probe times only this many kernels one by one */
    /* A slot of the hash table holds the high bits of its key, and these facts in its low bits: */
    RUNS = 0xff,         /* for a position: how many chains began there */
    IS_FOLLOWED = 0x100, /* for a kernel: a dependent launch has overlapped it */
    ENDS_CHAIN = 0x200,  /* for a position: the chain ends there despite IS_FOLLOWED */
    FACTS = 0x3ff,
};

/* A hash table for all streams, keyed by kernel and by position. A collision replaces the old key's
 * facts, which are then learnt again. */
static _Atomic uint64_t slots[SLOTS];
/* Set once any dependent launch has overlapped its predecessor. Until then `slots` is not
 * consulted, because most programs never make such a launch. */
static _Atomic bool any_overlapped;

static uint64_t facts_of(uint64_t key) {
    uint64_t slot = GT_LOAD_RELAXED(slots[key % SLOTS]);
    bool has_other_key = (slot ^ key) > FACTS;
    return has_other_key ? 0 : slot & FACTS;
}

/* Clears the facts in `cleared`, and then sets those in `added`. */
static void update_facts(uint64_t key, uint64_t added, uint64_t cleared) {
    uint64_t kept = facts_of(key) & ~cleared;
    GT_STORE_RELAXED(slots[key % SLOTS], (key & ~(uint64_t)FACTS) | kept | added);
}

static bool expects_overlap(uint64_t kernel, uint64_t position) {
    return facts_of(kernel) & IS_FOLLOWED && !(facts_of(position) & ENDS_CHAIN);
}

static void learn(uint64_t kernel, uint64_t position, bool overlapped) {
    if (overlapped && !expects_overlap(kernel, position)) {
        any_overlapped = true;
        update_facts(kernel, IS_FOLLOWED, 0);
        update_facts(position, 0, ENDS_CHAIN);
    } else if (!overlapped && expects_overlap(kernel, position)) {
        update_facts(position, ENDS_CHAIN, 0);
    }
}

/* Counts a run of the chain that begins at this position, and returns whether it is a probe. */
static bool count_run(uint64_t position) {
    uint64_t runs = (facts_of(position) & RUNS) + 1;
    /* On overflow, the count restarts at PROBE_PERIOD rather than 0, so that the FIRST_PROBES runs
     * are not repeated. */
    update_facts(position, runs > RUNS ? PROBE_PERIOD : runs, RUNS);
    return runs <= FIRST_PROBES || runs % PROBE_PERIOD == 0;
}

static void begin_chain(struct gt_chain *chain, uint64_t previous_kernel, uint64_t kernel) {
    uint64_t position = gt_hash_mix(previous_kernel, kernel);
    GT_STORE_RELAXED(chain->position, position);
    GT_STORE_RELAXED(chain->length, 1);
    bool is_known = GT_LOAD_RELAXED(any_overlapped) && facts_of(kernel) & IS_FOLLOWED;
    GT_STORE_RELAXED(chain->probing, !is_known || count_run(position));
}

bool gt_chain_advance(struct gt_chain *chain, uint64_t kernel, bool continues) {
    uint64_t previous_kernel = GT_LOAD_RELAXED(chain->kernel);
    uint64_t previous_position = GT_LOAD_RELAXED(chain->position);
    bool has_facts = GT_LOAD_RELAXED(any_overlapped);
    GT_STORE_RELAXED(chain->kernel, kernel);
    if (continues) {
        GT_STORE_RELAXED(chain->previous_kernel, previous_kernel);
        GT_STORE_RELAXED(chain->previous_position, previous_position);
        GT_STORE_RELAXED(chain->position, gt_hash_mix(previous_position, kernel));
        GT_STORE_RELAXED(chain->length, GT_LOAD_RELAXED(chain->length) + 1);
    } else {
        if (has_facts && previous_kernel) {
            learn(previous_kernel, previous_position, false);
        }
        begin_chain(chain, previous_kernel, kernel);
    }
    if (!has_facts || !kernel || !expects_overlap(kernel, GT_LOAD_RELAXED(chain->position))) {
        return false;
    }
    uint32_t length = GT_LOAD_RELAXED(chain->length);
    bool is_probed = GT_LOAD_RELAXED(chain->probing) && length <= LONGEST_PROBE;
    return !is_probed && length % LONGEST_SPAN != 0;
}

void gt_chain_note_overlap(struct gt_chain *chain, bool overlapped) {
    uint64_t previous_kernel = GT_LOAD_RELAXED(chain->previous_kernel);
    learn(previous_kernel, GT_LOAD_RELAXED(chain->previous_position), overlapped);
    if (!overlapped) {
        begin_chain(chain, previous_kernel, GT_LOAD_RELAXED(chain->kernel));
    }
}
