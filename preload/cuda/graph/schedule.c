#include "preload/cuda/graph/schedule.h"

#include "formats/util/hash.h"
#include "preload/base/config.h"
#include "preload/base/os.h"
#include "preload/timing/idle.h"

/* How far the account may be in debt for new work: for a plan that has never been timed, and for
 * anything else. */
#define LARGE_DEBT_NS GT_SECOND
#define SMALL_DEBT_NS (10 * GT_MS)
#define STAMP_COST_NS GT_US
/* The longest wait for an idle GPU: by default, and if every launch is to be timed. */
#define IDLE_WAIT_NS (50 * GT_MS)
#define NODE_MODE_IDLE_WAIT_NS GT_SECOND
#define LEAST_WAIT_NS (100 * GT_US) /* anything shorter was only a check */

enum {
    /* The mean number of launches from one timed launch to the next. Stamps make a graph of the
     * shortest kernels a third slower, so these periods cost at most 1% and 0.25%. */
    PERIOD = 32,
    SAMPLED_MODE_PERIOD = 128,
    TIME_PER_COST = 100, /* this many nanoseconds pay off a cost of one nanosecond */
};

static _Atomic uint64_t paid_off_ns; /* when the account will be paid off */

static uint64_t debt_ns(void) {
    uint64_t now_ns = gt_now_ns();
    uint64_t until_ns = paid_off_ns;
    return until_ns > now_ns ? (until_ns - now_ns) / TIME_PER_COST : 0;
}

/* A race may lose a charge, which does no harm. */
static void charge(uint64_t cost_ns) {
    paid_off_ns = gt_now_ns() + (debt_ns() + cost_ns) * TIME_PER_COST;
}

void gt_cu_schedule_charge(uint64_t began_ns) {
    charge(gt_now_ns() - began_ns);
}

bool gt_cu_schedule_affords(bool is_new) {
    return gt_config.times_nodes || debt_ns() < (is_new ? LARGE_DEBT_NS : SMALL_DEBT_NS);
}

bool gt_cu_schedule_await_idle(const struct gt_device *device, struct gt_stream *own) {
    static _Atomic uint64_t next_wait_ns;
    static _Atomic uint64_t waits_in_vain;
    uint64_t now_ns = gt_now_ns();
    uint64_t limit_ns = now_ns < next_wait_ns   ? 0
                        : gt_config.times_nodes ? NODE_MODE_IDLE_WAIT_NS
                                                : IDLE_WAIT_NS;
    bool is_idle = gt_idle_await(device, own, now_ns + limit_ns);
    uint64_t waited_ns = gt_now_ns() - now_ns;
    if (is_idle) {
        waits_in_vain = 0;
    } else if (limit_ns && waited_ns >= LEAST_WAIT_NS) {
        /* A wait also ends early, when another thread queues work that has no mark. */
        uint64_t count = waited_ns >= limit_ns ? ++waits_in_vain : 1;
        next_wait_ns =
            now_ns + (waited_ns < limit_ns ? waited_ns : limit_ns) * TIME_PER_COST * count * count;
    }
    return is_idle;
}

bool gt_cu_schedule_is_due(const struct gt_cu_schedule *schedule, bool is_new) {
    return gt_config.times_nodes || schedule->launches >= schedule->next_timed ||
           (is_new && gt_cu_schedule_affords(false));
}

/* The gaps double at first. They then vary, so that they cannot fall in step with a cycle in the
 * program's work. */
void gt_cu_schedule_count(struct gt_cu_schedule *schedule, size_t timed_marks) {
    uint64_t period = gt_config.mode == GT_MODE_SAMPLED ? SAMPLED_MODE_PERIOD : PERIOD;
    uint64_t launches = ++schedule->launches;
    if (!timed_marks) {
        /* So long a gap was chosen before `gtrace control` changed the mode. */
        if (schedule->next_timed > launches + period + period / 2) {
            schedule->next_timed = launches + schedule->next_timed % period;
        }
        return;
    }
    if (launches <= schedule->next_timed) {
        charge(timed_marks * STAMP_COST_NS); /* an extra launch, for a new plan */
    } else if (launches < period) {
        schedule->next_timed = 2 * launches - 1;
    } else {
        /* After one round of mixing, the gaps would still favour some steps of a cycle. */
        uint64_t random = gt_hash_mix(gt_hash_mix(0, launches), 0) >> 32;
        schedule->next_timed = launches + period / 2 + random % period;
    }
}
