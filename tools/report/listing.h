/* What the trace reports share: rows from any number of traces, put in order on one clock. */
#ifndef GT_TOOLS_REPORT_LISTING_H
#define GT_TOOLS_REPORT_LISTING_H

#include "tools/report/report.h"

/* The first member of every row. */
struct gt_moment {
    uint64_t start_ns; /* once sorted, from the earliest trace's origin */
    uint64_t call_id;
    const struct gt_trace *trace; /* set when that trace ends */
};

struct gt_listing {
    struct gt_namer namer;
    char *rows;
    size_t row_bytes, count, capacity;
    size_t ended; /* rows whose trace has ended */
    bool has_origin;
    uint64_t origin_unix_ns;
};

struct gt_listing *gt_listing_create(struct gt_naming naming, size_t row_bytes);

/* These two fit a gt_report whose whole state is one listing. */
void gt_listing_end_trace(void *listing, const struct gt_trace *trace);
void gt_listing_destroy(void *listing);

/* Returns a new row, zeroed but for its moment, and valid until the next is added. */
void *gt_listing_add(struct gt_listing *listing, uint64_t start_ns, uint64_t call_id);

/* Call it once, after the last trace has ended. */
void gt_listing_sort(struct gt_listing *listing);

#endif
