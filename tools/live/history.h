/* Figures for each of the latest seconds of a trace's clock. */
#ifndef GT_TOOLS_LIVE_HISTORY_H
#define GT_TOOLS_LIVE_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/base/numbers.h"

#define GT_SECOND_NS UINT64_C(1000000000)

enum {
    /* Figures may come for seconds that are not shown yet. */
    GT_AHEAD_S = 3
};

/* How all the figures of one process are kept. */
struct gt_calendar {
    unsigned history_s;
    uint64_t counted_from_ns; /* totals leave out what ended by this time */
    uint64_t end_s;           /* the second after the last that is shown */
};

/* A ring with one cell for each second. A zeroed gt_history is empty. */
struct gt_history {
    char *cells;
    uint64_t newest_s;
    unsigned length, newest_index;
};

/* The slow path of gt_history_cell. */
void *gt_history_reach(struct gt_history *history, const struct gt_calendar *calendar,
                       size_t cell_bytes, uint64_t second);

/* Returns the cell of a second, which is zeroed at first, or NULL if that second is too old. */
static inline void *gt_history_cell(struct gt_history *history, const struct gt_calendar *calendar,
                                    size_t cell_bytes, uint64_t second) {
    return !calendar->history_s ? NULL
           : history->cells && second == history->newest_s
               ? history->cells + history->newest_index * cell_bytes
               : gt_history_reach(history, calendar, cell_bytes, second);
}

/* Returns the cell that is shown as `ago_s` seconds ago, or NULL if it has nothing. */
const void *gt_history_shown(const struct gt_history *history, const struct gt_calendar *calendar,
                             size_t cell_bytes, uint64_t ago_s);

/* Walks through the seconds of a period that a history can hold, to divide amounts among them. */
struct gt_spread {
    uint64_t start_ns, end_ns, second, last_s;
};

static inline struct gt_spread gt_spread_over(const struct gt_calendar *calendar, uint64_t start_ns,
                                              uint64_t end_ns) {
    uint64_t first_s = start_ns / GT_SECOND_NS;
    if (end_ns <= start_ns || end_ns - first_s * GT_SECOND_NS <= GT_SECOND_NS) {
        return (struct gt_spread){start_ns, start_ns, first_s, first_s};
    }
    uint64_t last_s = (end_ns - 1) / GT_SECOND_NS;
    uint64_t oldest_s = gt_saturating_sub(last_s, calendar->history_s + GT_AHEAD_S);
    return (struct gt_spread){start_ns, end_ns, gt_max(first_s, oldest_s), last_s};
}

/* The slow path of gt_spread_part. */
uint64_t gt_spread_divide(const struct gt_spread *spread, uint64_t amount);

/* Returns the part of `amount` that falls into `spread->second`. The parts add up exactly. */
static inline uint64_t gt_spread_part(const struct gt_spread *spread, uint64_t amount) {
    return spread->start_ns == spread->end_ns || !amount ? amount
                                                         : gt_spread_divide(spread, amount);
}

#endif
