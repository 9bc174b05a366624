/* Lays out a backlog: the consecutive pieces of untimed work on one stream, whose durations are
 * only inferred. The functions are pure. inferred_spans.h collects the backlogs, and the readings
 * that bound them. */
#ifndef GT_TOOLS_MODEL_SPANS_BACKLOG_H
#define GT_TOOLS_MODEL_SPANS_BACKLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One piece of work in a backlog. */
struct gt_backlog_item {
    uint64_t called_ns; /* the start of its call, before which it cannot have started */
    uint64_t ready_ns;  /* when it would start on an idle stream */
    uint64_t ns;
    uint64_t delay_ns; /* how much later it starts than its stream and `ready_ns` allow */
    /* These two mark the likeliest causes, if the backlog took longer than its durations say. */
    bool may_be_held;          /* its stream first waited for something whose end is uncertain */
    bool may_be_longer;        /* similar work says little about its duration */
    uint64_t start_ns, end_ns; /* the result */
};

struct gt_backlog {
    struct gt_backlog_item **items;
    size_t count;
    uint64_t free_ns; /* the end of the stream's earlier work */
    uint64_t gap_ns;  /* the gap between two operations on a busy stream */
};

/* Starts the item as early as it can, on a stream that is busy until `free_ns`. Returns its end. */
uint64_t gt_backlog_append(struct gt_backlog_item *item, uint64_t free_ns, uint64_t gap_ns);

/* Lays out all the items, of which there is at least one, so that they are over by `bound_ns`. With
 * `is_exact`, the last one ends then. */
void gt_backlog_fit(const struct gt_backlog *backlog, uint64_t bound_ns, bool is_exact);

#endif
