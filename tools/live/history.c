#include "tools/live/history.h"

#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

static char *cell_of(const struct gt_history *history, size_t cell_bytes, uint64_t second) {
    uint64_t back = history->newest_s - second;
    if (!history->cells || second > history->newest_s || back >= history->length) {
        return NULL;
    }
    return history->cells +
           (history->newest_index + history->length - back) % history->length * cell_bytes;
}

void *gt_history_reach(struct gt_history *history, const struct gt_calendar *calendar,
                       size_t cell_bytes, uint64_t second) {
    if (!history->cells) {
        unsigned length = calendar->history_s + GT_AHEAD_S;
        *history = (struct gt_history){gt_alloc(length * cell_bytes), second, length, 0};
    }
    for (uint64_t left = gt_min(gt_saturating_sub(second, history->newest_s), history->length);
         left; left--) {
        history->newest_index = (history->newest_index + 1) % history->length;
        memset(history->cells + history->newest_index * cell_bytes, 0, cell_bytes);
    }
    history->newest_s = gt_max(history->newest_s, second);
    return cell_of(history, cell_bytes, second);
}

const void *gt_history_shown(const struct gt_history *history, const struct gt_calendar *calendar,
                             size_t cell_bytes, uint64_t ago_s) {
    return ago_s < calendar->history_s && ago_s < calendar->end_s
               ? cell_of(history, cell_bytes, calendar->end_s - 1 - ago_s)
               : NULL;
}

/* Returns the part of `amount` that falls before `second`. */
static uint64_t part_before(const struct gt_spread *spread, uint64_t amount, uint64_t second) {
    uint64_t whole_ns = spread->end_ns - spread->start_ns;
    uint64_t ns = gt_min(gt_saturating_sub(second * GT_SECOND_NS, spread->start_ns), whole_ns);
    return (uint64_t)((unsigned __int128)amount * ns / whole_ns);
}

uint64_t gt_spread_divide(const struct gt_spread *spread, uint64_t amount) {
    return part_before(spread, amount, spread->second + 1) -
           part_before(spread, amount, spread->second);
}
