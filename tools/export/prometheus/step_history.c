#include "tools/export/prometheus/step_history.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"

#define US UINT64_C(1000)
#define MS (1000 * US)
#define S (1000 * MS)
/* The usual time follows the latest steps this slowly, so that an incident does not become usual
 * while it lasts. */
#define ADAPTATION_NS (60 * S)
#define STOPPED_AFTER_NS (30 * S)
/* A break in the loop is usually a lack of requests. It is taken for a stall of the host only if it
 * is short, and the loop had long run without one. */
#define SHORTEST_BREAK_NS S
#define LONGEST_STALL_NS (10 * S)
#define UNBROKEN_BEFORE_STALL_NS (60 * S)

enum {
    FEWEST_STEPS = 16,  /* the first steps warm up, and are not judged */
    UNUSUAL_FACTOR = 3, /* a step is unusually slow at this many times the usual */
    BREAK_FACTOR = 10,  /* and a break, at this many times the latest steps' 90th percentile */
};

const struct gt_step_bucket gt_step_buckets[GT_STEP_BUCKETS] = {
    {500 * US, "0.0005"}, {1 * MS, "0.001"},    {2500 * US, "0.0025"}, {5 * MS, "0.005"},
    {10 * MS, "0.01"},    {25 * MS, "0.025"},   {50 * MS, "0.05"},     {100 * MS, "0.1"},
    {250 * MS, "0.25"},   {500 * MS, "0.5"},    {1 * S, "1"},          {2500 * MS, "2.5"},
    {5 * S, "5"},         {10 * S, "10"},       {25 * S, "25"},        {50 * S, "50"},
    {100 * S, "100"},     {UINT64_MAX, "+Inf"},
};

static int compare(const void *a, const void *b) {
    return gt_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* `ring` is one of the history's, which must have a step. */
static uint64_t percentile(const struct gt_step_history *history, const uint64_t *ring,
                           unsigned percent) {
    uint64_t sorted[GT_LATEST_STEPS];
    size_t count = gt_min(history->count, GT_LATEST_STEPS);
    memcpy(sorted, ring, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare);
    return sorted[(count - 1) * percent / 100];
}

static void adapt(struct gt_step_history *history) {
    double latest_ns = (double)percentile(history, history->latest_active_ns, 90);
    double weight = 1;
    if (history->count > GT_LATEST_STEPS && history->usual_ns) {
        uint64_t passed_ns = 0;
        for (uint64_t step = history->count - FEWEST_STEPS; step < history->count; step++) {
            passed_ns = gt_saturating_add(passed_ns, history->latest_ns[step % GT_LATEST_STEPS]);
        }
        weight = (double)gt_min(passed_ns, ADAPTATION_NS) / (double)ADAPTATION_NS;
    }
    double usual_ns = (1 - weight) * (double)history->usual_ns + weight * latest_ns;
    history->usual_ns = usual_ns < (double)INT64_MAX ? (uint64_t)usual_ns : INT64_MAX;
}

/* Returns the time that a new step has lost, or 0 if it is not unusually slow. */
static uint64_t judge(struct gt_step_history *history, uint64_t ns, uint64_t active_ns) {
    if (history->count < FEWEST_STEPS) {
        return 0;
    }
    uint64_t p90_ns = ns >= SHORTEST_BREAK_NS ? percentile(history, history->latest_ns, 90) : ns;
    bool is_break = ns / BREAK_FACTOR > p90_ns;
    bool is_stall =
        is_break && ns <= LONGEST_STALL_NS && history->unbroken_ns >= UNBROKEN_BEFORE_STALL_NS;
    history->unbroken_ns = is_break ? 0 : gt_saturating_add(history->unbroken_ns, ns);
    if (is_stall) {
        return ns - p90_ns;
    }
    bool is_slow = history->usual_ns && active_ns / UNUSUAL_FACTOR > history->usual_ns;
    return is_slow ? active_ns - history->usual_ns : 0;
}

void gt_step_history_add(struct gt_step_history *history, uint64_t ns, uint64_t active_ns,
                         uint64_t end_ns) {
    if (active_ns == GT_ACTIVE_UNKNOWN) {
        active_ns = history->usual_ns;
    }
    for (size_t i = 0; i < GT_STEP_BUCKETS; i++) {
        history->buckets[i] += ns <= gt_step_buckets[i].ns;
    }
    history->total_ns = gt_saturating_add(history->total_ns, ns);
    history->excess_ns = gt_saturating_add(history->excess_ns, judge(history, ns, active_ns));
    history->latest_ns[history->count % GT_LATEST_STEPS] = ns;
    history->latest_active_ns[history->count % GT_LATEST_STEPS] = active_ns;
    history->last_end_ns = end_ns;
    if (++history->count % FEWEST_STEPS == 0) {
        adapt(history);
    }
}

bool gt_step_history_pace(const struct gt_step_history *history, uint64_t now_ns,
                          struct gt_step_pace *pace) {
    if (history->count < FEWEST_STEPS) {
        return false;
    }
    *pace = (struct gt_step_pace){
        .median_ns = percentile(history, history->latest_ns, 50),
        .p90_ns = percentile(history, history->latest_ns, 90),
        .active_median_ns = percentile(history, history->latest_active_ns, 50),
    };
    uint64_t since_ns = gt_saturating_sub(now_ns, history->last_end_ns);
    return since_ns < STOPPED_AFTER_NS || since_ns / UNUSUAL_FACTOR < pace->median_ns;
}
