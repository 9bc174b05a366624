/* Keeps a gt_live_table. */
#ifndef GT_TOOLS_LIVE_ROWS_H
#define GT_TOOLS_LIVE_ROWS_H

#include "tools/live/history.h"
#include "tools/live/live_process.h"

/* What some operations or a wait add to the figures. */
struct gt_entry {
    struct gt_amount amount;
    bool is_estimate;
    bool is_unfinished; /* it has no duration, but its GPU counts as busy */
    bool is_in_totals;  /* false if an earlier monitor counted it */
    struct gt_spread spread;
};

struct gt_rows {
    struct gt_live_table *table;
    const struct gt_calendar *calendar;
    struct row **by_index;
    size_t index_capacity, row_capacity;
    uint64_t swept_s; /* when the table was last searched for rows to drop */
};

void gt_rows_begin(struct gt_rows *rows, struct gt_live_table *table,
                   const struct gt_calendar *calendar);

/* These two add to the row of a name or of a site. Either must outlive the table. */
void gt_rows_add_named(struct gt_rows *rows, const struct gt_name *name,
                       enum gt_work_class work_class, const struct gt_entry *entry);
void gt_rows_add_site(struct gt_rows *rows, const struct gt_site *site,
                      const struct gt_entry *entry);

void gt_rows_free(struct gt_rows *rows);

static inline void gt_amount_add(struct gt_amount *sum, struct gt_amount amount) {
    sum->count = gt_saturating_add(sum->count, amount.count);
    sum->ns = gt_saturating_add(sum->ns, amount.ns);
}

static inline struct gt_amount gt_amount_part(const struct gt_spread *spread,
                                              struct gt_amount amount) {
    return (struct gt_amount){gt_spread_part(spread, amount.count),
                              gt_spread_part(spread, amount.ns)};
}

#endif
