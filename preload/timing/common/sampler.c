#include "preload/timing/common/sampler.h"

#include "formats/util/hash.h"
#include "preload/base/os.h"

/* A token bucket limits the rate of timed work. Without it, a program whose work never repeats
 * would have everything timed. One token in each period keeps the overhead to a percent or two, and
 * a full bucket covers the first few iterations of a program's loop. */
#define TOKEN_PERIOD_NS (250 * GT_US)
#define FULL_BUCKET_NS (8192 * TOKEN_PERIOD_NS)

#define USUAL_LIMIT ((uint64_t)ALWAYS << 32)
#define EAGER_LIMIT UINT64_MAX
#define LONGEST_PAUSE_NS GT_SECOND /* between two samples of a stream that gets work */
#define TICK_NS (100 * GT_MS)

/* A wait is unusual if it is this long, and twice the longest of the recent ones. Those count half
 * as much after each FADING_NS. */
#define LEAST_UNUSUAL_NS (5 * GT_MS)
#define FADING_NS (10 * GT_SECOND)
/* Samplers stay eager for this long after an unusual wait, so that they also see the work return to
 * its usual time. Once such waits have gone on for LONGEST_INCIDENT_NS, they are the usual ones. */
#define AFTERMATH_NS GT_SECOND
#define LONGEST_INCIDENT_NS (5 * GT_SECOND)

enum {
    KINDS = 1 << 15, /* kinds whose hashes collide share a count */
    /* The nth piece of a kind is timed with probability ALWAYS / n, but at least 1 / RAREST. */
    ALWAYS = 3,
    RAREST = 512,
    RAREST_RATIONED = 32, /* replaces RAREST in gt_sampler_rations, before the thinning */
    /* With a sample in this many calls, the work before a wait needs no more of them. */
    CALLS_A_SAMPLE = 4,
    FEWEST_WAITS = 16, /* before any can be unusual */
    /* A single unusual wait may be a hiccup, so it makes samplers eager for only this many times
     * its length. */
    FIRST_LOOK = 20,
};

static _Atomic uint16_t counts[KINDS];
/* The bucket holds the tokens that have accrued since this time. */
static _Atomic uint64_t spent_until_ns;

static _Atomic uint64_t rationed_count;

static _Atomic(struct gt_sampler *) newest_sampler;
static _Atomic uint64_t eager_until_ns;

/* These need no lock either. */
static struct {
    _Atomic uint64_t count, longest_ns, faded_ns;
    _Atomic uint64_t last_call, samples;      /* the last wait, and the samples since then */
    _Atomic uint64_t incident_ns, unusual_ns; /* the latest incident's start, and its threshold */
} waits;

void gt_sampler_begin(struct gt_sampler *sampler) {
    sampler->history = 0;
    sampler->limit = EAGER_LIMIT;
    if (!sampler->is_listed) {
        sampler->is_listed = true;
        sampler->older = newest_sampler;
        while (!atomic_compare_exchange_weak(&newest_sampler, &sampler->older, sampler)) {
        }
    }
}

uint64_t gt_sampler_key(const struct gt_work_request *request) {
    const struct gt_rec_launch *launch = request->launch;
    if (!launch) {
        return request->key;
    }
    return gt_hash_mix(
        gt_hash_mix(launch->kernel, launch->grid_x ^ launch->grid_y << 32 ^ launch->grid_z << 48),
        launch->block_x ^ launch->block_y << 11 ^ launch->block_z << 22 ^
            launch->dynamic_shared_bytes << 32);
}

/* Counts one more piece of the kind with this hash, up to `most`, and returns the count. */
static uint32_t count_kind(uint64_t hash, uint32_t most) {
    _Atomic uint16_t *slot = &counts[hash % KINDS];
    uint32_t count = GT_LOAD_RELAXED(*slot);
    if (count >= most) {
        return most;
    }
    GT_STORE_RELAXED(*slot, (uint16_t)++count);
    return count;
}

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

bool gt_sampler_is_in_incident(uint64_t now_ns) {
    return now_ns < GT_LOAD_RELAXED(eager_until_ns);
}

__attribute__((noinline)) static bool take_sample(struct gt_sampler *sampler, uint64_t now_ns) {
    if (!take_token(now_ns)) {
        return false;
    }
    if (!gt_sampler_is_in_incident(now_ns)) {
        GT_STORE_RELAXED(sampler->limit, USUAL_LIMIT);
    }
    GT_STORE_RELAXED(sampler->sampled_ns, now_ns);
    GT_STORE_RELAXED(waits.samples, GT_LOAD_RELAXED(waits.samples) + 1);
    return true;
}

bool gt_sampler_wants(struct gt_sampler *sampler, uint64_t key, uint64_t now_ns) {
    uint64_t history = GT_LOAD_RELAXED(sampler->history);
    GT_STORE_RELAXED(sampler->history, gt_hash_mix_history(history, key));
    uint32_t count = count_kind(gt_hash_mix(history, key), ALWAYS * RAREST);
    uint64_t random_32_bits = gt_hash_mix(now_ns, key) >> 32;
    return random_32_bits * count < GT_LOAD_RELAXED(sampler->limit) && take_sample(sampler, now_ns);
}

static void make_eager(uint64_t unsampled_since_ns) {
    for (struct gt_sampler *sampler = newest_sampler; sampler; sampler = sampler->older) {
        if (GT_LOAD_RELAXED(sampler->sampled_ns) <= unsampled_since_ns) {
            GT_STORE_RELAXED(sampler->limit, EAGER_LIMIT);
        }
    }
}

void gt_sampler_tick(uint64_t now_ns) {
    static uint64_t ticked_ns;
    if (now_ns - ticked_ns >= TICK_NS && now_ns >= LONGEST_PAUSE_NS) {
        ticked_ns = now_ns;
        make_eager(now_ns - LONGEST_PAUSE_NS);
    }
}

/* Adds a wait, and returns the longest of those before it. That fades only once for each wait, so
 * an idle server remembers how long its requests take. */
static uint64_t add_to_longest(uint64_t wait_ns, uint64_t now_ns) {
    uint64_t longest_ns = GT_LOAD_RELAXED(waits.longest_ns);
    uint64_t kept_ns = longest_ns;
    if (now_ns >= GT_LOAD_RELAXED(waits.faded_ns) + FADING_NS) {
        GT_STORE_RELAXED(waits.faded_ns, now_ns);
        kept_ns /= 2;
    }
    GT_STORE_RELAXED(waits.longest_ns, wait_ns > kept_ns ? wait_ns : kept_ns);
    return longest_ns;
}

void gt_sampler_note_wait(uint64_t call, uint64_t start_ns, uint64_t end_ns) {
    uint64_t wait_ns = end_ns - start_ns;
    uint64_t longest_ns = add_to_longest(wait_ns, end_ns);
    bool was_mostly_untimed =
        GT_LOAD_RELAXED(waits.last_call) + CALLS_A_SAMPLE * GT_LOAD_RELAXED(waits.samples) < call;
    GT_STORE_RELAXED(waits.last_call, call);
    GT_STORE_RELAXED(waits.samples, 0);
    uint64_t earlier_waits = GT_LOAD_RELAXED(waits.count);
    GT_STORE_RELAXED(waits.count, earlier_waits + 1);
    if (wait_ns < LEAST_UNUSUAL_NS || earlier_waits < FEWEST_WAITS) {
        return;
    }
    uint64_t eager_ns = AFTERMATH_NS;
    if (gt_sampler_is_in_incident(start_ns)) {
        if (wait_ns <= GT_LOAD_RELAXED(waits.unusual_ns) ||
            end_ns >= GT_LOAD_RELAXED(waits.incident_ns) + LONGEST_INCIDENT_NS) {
            return;
        }
    } else if (was_mostly_untimed && wait_ns > 2 * longest_ns) {
        GT_STORE_RELAXED(waits.incident_ns, end_ns);
        GT_STORE_RELAXED(waits.unusual_ns, 2 * longest_ns);
        eager_ns = FIRST_LOOK * wait_ns < eager_ns ? FIRST_LOOK * wait_ns : eager_ns;
    } else {
        return;
    }
    GT_STORE_RELAXED(eager_until_ns, end_ns + eager_ns);
    make_eager(UINT64_MAX);
}

/* With a probability in proportion to the cube of `left`, the marks that are left after n pieces of
 * work fall only as 1 / sqrt(n). */
bool gt_sampler_rations(uint64_t key, double left) {
    uint32_t count = count_kind(gt_hash_mix(UINT64_MAX, key), ALWAYS * RAREST_RATIONED);
    double random_below_1 =
        (double)(gt_hash_mix(gt_hash_mix(0, rationed_count++), key) >> 32) * 0x1p-32;
    return random_below_1 * count < ALWAYS * left * left * left;
}
