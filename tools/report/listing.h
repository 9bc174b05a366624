/*
 * A listing: the state of a report that has one row for each call or operation. It sorts the rows
 * of any number of traces in bounded memory.
 */
#ifndef GT_TOOLS_REPORT_LISTING_H
#define GT_TOOLS_REPORT_LISTING_H

#include "tools/base/sorter.h"
#include "tools/report/report.h"

/* The sort key. It must be the first member of the report's row structure. */
struct gt_moment {
    uint64_t start_ns;
    uint64_t call_id; /* breaks ties between rows that start together; need not be a call's id */
    uint32_t trace;   /* the index in the listing's `traces` */
    uint32_t arrival; /* a serial number, which keeps one call's operations in order */
};

struct gt_listing {
    struct gt_namer namer;
    struct gt_sorter *sorter;
    uint32_t arrivals;
    const struct gt_trace **traces; /* the traces that have been read to their end */
    size_t trace_count, trace_capacity;
    bool has_cuda_ops, has_hip_ops;
};

struct gt_listing *gt_listing_create(struct gt_naming naming, struct gt_spill *spill,
                                     size_t row_bytes);

/* The `end_trace` and `destroy` callbacks for a gt_report whose state is a listing. */
void gt_listing_end_trace(void *listing, const struct gt_trace *trace);
void gt_listing_destroy(void *listing);

/*
 * Adds a row with the given sort key, and returns it for the caller to fill. The row is zeroed
 * except for its gt_moment, and is valid until the next row is added.
 */
void *gt_listing_add(struct gt_listing *listing, uint64_t start_ns, uint64_t call_id);
/* Like gt_listing_add, with the call's start and id. */
void *gt_listing_add_call(struct gt_listing *listing, const struct gt_call *call);
/* Like gt_listing_add, with the operation's start and its call's id. */
void *gt_listing_add_op(struct gt_listing *listing, const struct gt_op *op);

/*
 * Converts each row's `start_ns` to time since the job's start, and sorts the rows of all traces by
 * it. Sort a listing only once, after the last trace has ended. Returns false if the spill file has
 * failed.
 */
bool gt_listing_sort_by_start(struct gt_listing *listing);
/* Like gt_listing_sort_by_start, but sorts by trace and call id, and converts no times. */
bool gt_listing_sort_by_call(struct gt_listing *listing);

/*
 * Returns the next row, which is valid until the next call. Returns NULL after the last row, or as
 * soon as a write to the table's file has failed.
 */
const void *gt_listing_next(struct gt_listing *listing, const struct gt_table *table);

/*
 * Does all the work of a report's `print`: sorts by start time, and calls `print_row` for each row.
 */
void gt_listing_print(struct gt_listing *listing, struct gt_table *table,
                      const struct gt_column *columns,
                      void (*print_row)(const void *row, struct gt_table *table));

#endif
