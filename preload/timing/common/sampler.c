#include "preload/timing/common/sampler.h"

#include "formats/util/hash.h"
#include "preload/base/os.h"

/* A token bucket limits the rate of timed work. Without it, a program whose work never repeats
 * would have everything timed. One token in each period keeps the overhead to a percent or two, and
 * a full bucket covers the first few iterations of a program's loop. */
#define TOKEN_PERIOD_NS (250 * GT_US)
#define FULL_BUCKET_NS (8192 * TOKEN_PERIOD_NS)

enum {
    KINDS = 1 << 15, /* kinds whose hashes collide share a count */
    /* The nth piece of a kind is timed with probability ALWAYS / n, but at least 1 / RAREST. */
    ALWAYS = 3,
    RAREST = 512,
};

static _Atomic uint16_t counts[KINDS];
/* The bucket holds the tokens that have accrued since this time. */
static _Atomic uint64_t spent_until_ns;

static bool take_token(uint64_t now_ns) {
    uint64_t spent_ns = GT_LOAD_RELAXED(spent_until_ns);
    if (spent_ns + FULL_BUCKET_NS < now_ns) {
        spent_ns = now_ns - FULL_BUCKET_NS;
    }
    if (spent_ns > now_ns) {
        return false;
    }
    GT_STORE_RELAXED(spent_until_ns, spent_ns + TOKEN_PERIOD_NS);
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
    uint64_t random_32_bits = gt_hash_mix(now_ns, key) >> 32;
    uint64_t random_below_count = random_32_bits * count >> 32;
    return random_below_count < ALWAYS && take_token(now_ns);
}
