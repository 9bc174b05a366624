#include "preload/timing/events/chain.h"

#include "formats/util/hash.h"
#include "preload/base/os.h"

#define CLOSING_WAIT_NS (20 * GT_MS)
/* For a closer to come out of a driver call, which the waiting thread's work may be blocking. */
#define CLOSER_WAIT_NS GT_SECOND

enum {
    SLOTS = 1 << 14,
    /* An endless chain still needs spans. */
    LONGEST_SPAN = 256,
    /* Now and then a chain's kernels are timed one by one. That shows whether they would still
     * overlap, and gives reports the proportions in which to share its span. */
    FIRST_PROBES = 3,
    PROBE_PERIOD = 32,
    LONGEST_PROBE = 64,
    /* A slot holds the top of a key, and these: */
    RUNS = 0xff, /* of chains that began here */
    GOES_ON = 0x100,
    ENDS = 0x200,
    FACTS = 0x3ff,
};

/* By place, and by kernel for places that are new. A collision forgets, and is learnt again. */
static _Atomic uint64_t slots[SLOTS];
static _Atomic bool any_overlapped;
static struct gt_lock closing_lock;

static uint64_t recall(uint64_t key) {
    uint64_t slot = GT_LOAD_RELAXED(slots[key % SLOTS]);
    return (slot ^ key) > FACTS ? 0 : slot & FACTS;
}

static void remember(uint64_t key, uint64_t facts, uint64_t replaced) {
    uint64_t kept = recall(key) & ~replaced;
    GT_STORE_RELAXED(slots[key % SLOTS], (key & ~(uint64_t)FACTS) | kept | facts);
}

static bool goes_on(uint64_t kernel, uint64_t place) {
    return recall(kernel) & GOES_ON && !(recall(place) & ENDS);
}

static void learn(uint64_t kernel, uint64_t place, bool overlapped) {
    if (overlapped && !goes_on(kernel, place)) {
        any_overlapped = true;
        remember(kernel, GOES_ON, 0);
        remember(place, 0, ENDS);
    } else if (!overlapped && goes_on(kernel, place)) {
        remember(place, ENDS, 0);
    }
}

static bool is_due_for_probe(uint64_t place) {
    uint64_t runs = (recall(place) & RUNS) + 1;
    remember(place, runs > RUNS ? PROBE_PERIOD : runs, RUNS);
    return runs <= FIRST_PROBES || runs % PROBE_PERIOD == 0;
}

static void begin(struct gt_chain *chain, uint64_t previous, uint64_t kernel) {
    uint64_t place = gt_hash_mix(previous, kernel);
    GT_STORE_RELAXED(chain->place, place);
    GT_STORE_RELAXED(chain->length, 1);
    GT_STORE_RELAXED(chain->probing, !GT_LOAD_RELAXED(any_overlapped) ||
                                         !(recall(kernel) & GOES_ON) || is_due_for_probe(place));
}

bool gt_chain_advance(struct gt_chain *chain, uint64_t kernel, bool follows) {
    uint64_t previous = GT_LOAD_RELAXED(chain->kernel);
    uint64_t place = GT_LOAD_RELAXED(chain->place);
    bool any = GT_LOAD_RELAXED(any_overlapped);
    GT_STORE_RELAXED(chain->kernel, kernel);
    if (follows) {
        GT_STORE_RELAXED(chain->previous_kernel, previous);
        GT_STORE_RELAXED(chain->previous_place, place);
        GT_STORE_RELAXED(chain->place, gt_hash_mix(place, kernel));
        GT_STORE_RELAXED(chain->length, GT_LOAD_RELAXED(chain->length) + 1);
    } else {
        if (any && previous) {
            learn(previous, place, false);
        }
        begin(chain, previous, kernel);
    }
    uint32_t length = GT_LOAD_RELAXED(chain->length);
    return any && kernel && goes_on(kernel, GT_LOAD_RELAXED(chain->place)) &&
           length % LONGEST_SPAN && !(GT_LOAD_RELAXED(chain->probing) && length <= LONGEST_PROBE);
}

void gt_chain_note_overlap(struct gt_chain *chain, bool overlapped) {
    uint64_t previous = GT_LOAD_RELAXED(chain->previous_kernel);
    learn(previous, GT_LOAD_RELAXED(chain->previous_place), overlapped);
    if (!overlapped) {
        begin(chain, previous, GT_LOAD_RELAXED(chain->kernel));
    }
}

bool gt_chain_begin_closing(void) {
    return gt_lock_within(&closing_lock, CLOSING_WAIT_NS);
}

void gt_chain_end_closing(void) {
    gt_unlock(&closing_lock);
}

void gt_chain_await_closing(void) {
    if (gt_lock_within(&closing_lock, CLOSER_WAIT_NS)) {
        gt_unlock(&closing_lock);
    }
}
