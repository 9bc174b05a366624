#include "preload/timing/sampler.h"

#include "formats/util/hash.h"
#include "preload/base/os.h"

/* A program whose work never repeats would have all of it timed, so samples also have a budget: one
 * in this time, which holds their cost to a percent or two, after a start that covers a few steps.
 */
#define SAMPLE_PERIOD_NS (250 * GT_US)
#define SAVED_UP_NS (8192 * SAMPLE_PERIOD_NS)

enum {
    KINDS = 1 << 15, /* kinds that collide share a count */
    /* The nth of a kind is timed with a chance of ALWAYS in n, and at least 1 in RAREST. */
    ALWAYS = 3,
    RAREST = 512,
};

static _Atomic uint16_t counts[KINDS];
static _Atomic uint64_t spent_until_ns;

static bool take_from_budget(uint64_t now_ns) {
    uint64_t spent_ns = GT_LOAD_RELAXED(spent_until_ns);
    if (spent_ns + SAVED_UP_NS < now_ns) {
        spent_ns = now_ns - SAVED_UP_NS;
    }
    if (spent_ns > now_ns) {
        return false;
    }
    GT_STORE_RELAXED(spent_until_ns, spent_ns + SAMPLE_PERIOD_NS);
    return true;
}

bool gt_sampler_wants(struct gt_sampler *sampler, uint64_t key, uint64_t now_ns) {
    uint64_t history = GT_LOAD_RELAXED(sampler->history);
    GT_STORE_RELAXED(sampler->history, gt_hash_mix_history(history, key));
    _Atomic uint16_t *slot = &counts[gt_hash_mix(history, key) % KINDS];
    uint32_t count = GT_LOAD_RELAXED(*slot);
    if (count < ALWAYS * RAREST) {
        GT_STORE_RELAXED(*slot, (uint16_t)++count);
    }
    return (gt_hash_mix(now_ns, key) >> 32) * count >> 32 < ALWAYS && take_from_budget(now_ns);
}
