#include "tools/model/spans/backlog.h"

#include <math.h>

#include "tools/base/numbers.h"
#include "tools/model/times.h"

enum {
    /* Work may end later than expected by this much, or by this part of its time, through the
     * ordinary errors of its durations and of the readings. */
    SMALL_MISS_NS = 50 * 1000,
    SMALL_MISS_PART = 4,
};

uint64_t gt_backlog_append(struct gt_backlog_item *item, uint64_t free_ns, uint64_t gap_ns) {
    item->start_ns =
        gt_min(gt_max(item->ready_ns, free_ns + gap_ns) + item->delay_ns, GT_MAX_TIME_NS);
    return item->end_ns = gt_min(item->start_ns + item->ns, GT_MAX_TIME_NS);
}

static uint64_t lay_out(const struct gt_backlog *backlog, size_t first, uint64_t gap_ns) {
    uint64_t free_ns = first ? backlog->items[first - 1]->end_ns : backlog->free_ns;
    for (size_t i = first; i < backlog->count; i++) {
        free_ns = gt_backlog_append(backlog->items[i], free_ns, gap_ns);
    }
    return free_ns;
}

/* Returns the first item of the last burst, which is a run of items with no idle time between. */
static size_t last_burst(const struct gt_backlog *backlog) {
    size_t first = backlog->count - 1;
    while (first &&
           backlog->items[first]->start_ns <= backlog->items[first - 1]->end_ns + backlog->gap_ns) {
        first--;
    }
    return first;
}

static bool is_suspect(const struct gt_backlog_item *item) {
    return item->may_be_held || item->may_be_longer;
}

static double weight_of(const struct gt_backlog_item *item, bool has_suspects) {
    return has_suspects ? is_suspect(item) : (double)item->ns + 1;
}

/* Makes the items from `first` on end at `bound_ns`. The suspects among them share the extra time
 * equally. Without suspects, all durations grow by one factor. Longer items fill the idle time
 * between them, so the last burst may begin at any item. It begins at the one that needs the least
 * growth, and the items before that stay as they are. */
static void stretch(const struct gt_backlog *backlog, size_t first, uint64_t bound_ns) {
    bool has_suspects = false;
    for (size_t i = first; i < backlog->count; i++) {
        has_suspects |= is_suspect(backlog->items[i]);
    }
    double least_growth = INFINITY;
    double weight = 0;
    double busy_ns = -(double)backlog->gap_ns;
    size_t burst = backlog->count;
    for (size_t i = backlog->count; i-- > first;) {
        const struct gt_backlog_item *item = backlog->items[i];
        weight += weight_of(item, has_suspects);
        busy_ns += (double)(item->ns + backlog->gap_ns);
        double spare_ns = fmax((double)(bound_ns - item->start_ns) - busy_ns, 0);
        if (weight > 0 && spare_ns / weight < least_growth) {
            least_growth = spare_ns / weight;
            burst = i;
        }
    }
    for (size_t i = burst; i < backlog->count; i++) {
        struct gt_backlog_item *item = backlog->items[i];
        uint64_t extra_ns = (uint64_t)(least_growth * weight_of(item, has_suspects));
        *(item->may_be_held && !item->may_be_longer ? &item->delay_ns : &item->ns) += extra_ns;
    }
    lay_out(backlog, burst, backlog->gap_ns);
}

/* Shortens the items from `first` on by one factor, so that they would end at `bound_ns`. */
static void shrink(const struct gt_backlog *backlog, size_t first, uint64_t bound_ns) {
    uint64_t start_ns = backlog->items[first]->start_ns;
    if (bound_ns <= start_ns) {
        return;
    }
    double factor = (double)(bound_ns - start_ns) /
                    (double)(backlog->items[backlog->count - 1]->end_ns - start_ns);
    for (size_t i = first; i < backlog->count; i++) {
        backlog->items[i]->ns = (uint64_t)(factor * (double)backlog->items[i]->ns);
    }
    lay_out(backlog, first, (uint64_t)(factor * (double)backlog->gap_ns));
}

/* Moves earlier whatever still ends after `bound_ns`, but not to before its call. */
static void push_back(const struct gt_backlog *backlog, uint64_t bound_ns) {
    for (size_t i = backlog->count; i-- && backlog->items[i]->end_ns > bound_ns;) {
        struct gt_backlog_item *item = backlog->items[i];
        uint64_t earliest_ns = gt_max(item->called_ns, gt_min(backlog->free_ns, bound_ns));
        item->end_ns = gt_max(bound_ns, earliest_ns);
        bound_ns = item->start_ns = gt_max(gt_saturating_sub(item->end_ns, item->ns), earliest_ns);
    }
}

void gt_backlog_fit(const struct gt_backlog *backlog, uint64_t bound_ns, bool is_exact) {
    uint64_t end_ns = lay_out(backlog, 0, backlog->gap_ns);
    size_t burst = last_burst(backlog);
    if (end_ns > bound_ns) {
        shrink(backlog, burst, bound_ns);
    } else if (is_exact) {
        uint64_t burst_ns = end_ns - backlog->items[burst]->start_ns;
        bool is_small = bound_ns - end_ns <= gt_max(SMALL_MISS_NS, burst_ns / SMALL_MISS_PART);
        stretch(backlog, is_small ? burst : 0, bound_ns);
    }
    push_back(backlog, bound_ns);
}
