/*
 * The state that nvtx_pushpop_trace and nvtx_gpu_proj_trace share: a listing with one row for each
 * range, which also knows how the ranges nest.
 */
#ifndef GT_TOOLS_REPORT_NSYS_RANGE_LISTING_H
#define GT_TOOLS_REPORT_NSYS_RANGE_LISTING_H

#include "tools/model/projector.h"
#include "tools/report/listing.h"

enum {
    /*
     * The most levels of nesting that a row shows. Without a limit, a program that never pops its
     * ranges would get a report of quadratic size.
     */
    GT_DEEPEST_STACK = 1024
};

struct gt_range_row {
    struct gt_moment moment; /* its start is the projection's if `lists_projections` */
    uint64_t duration_ns;    /* the projection's if `lists_projections`, else the range's */
    uint64_t start_ns, end_ns;
    uint64_t id, parent_id, level, children, children_ns, calls;
    enum gt_range_style style;
    enum gt_certainty certainty; /* of the projection */
    bool starts_inferred;        /* see gt_projection */
    const struct gt_thread *thread;
    /* Where the range's name and its stack of ids lie in the spill, with a NUL between them. */
    uint64_t texts_offset, texts_bytes;
};

struct gt_range_listing {
    struct gt_listing *listing;
    struct gt_spill *spill;
    struct gt_projector *projector;
    bool lists_projections;
    const struct gt_member *member; /* the member whose trace is being finished */
    struct gt_builder texts;
};

struct gt_range_listing *gt_range_listing_create(struct gt_spill *spill, bool lists_projections);

/*
 * The `op`, `range`, `end_trace` and `destroy` callbacks for a gt_report whose state is a
 * gt_range_listing.
 */
void gt_range_listing_add_op(void *listing, const struct gt_op *op);
void gt_range_listing_add_range(void *listing, const struct gt_range *range);
void gt_range_listing_end_trace(void *listing, const struct gt_trace *trace);
void gt_range_listing_destroy(void *listing);

void gt_range_listing_print(struct gt_range_listing *listing, struct gt_table *table,
                            const struct gt_column *columns,
                            void (*print_row)(const struct gt_range_row *row, const char *name,
                                              const char *stack, struct gt_table *table));

/* Fills the five cells of GT_RANGE_NESTING_COLUMNS. */
void gt_range_row_print_nesting(const struct gt_range_row *row, const char *stack,
                                struct gt_table *table);

#define GT_RANGE_NESTING_COLUMNS                                                              \
    {"Lvl", GT_COLUMN_NUMBER}, {"NumChild", GT_COLUMN_NUMBER}, {"RangeId", GT_COLUMN_NUMBER}, \
        {"ParentId", GT_COLUMN_NUMBER}, {                                                     \
        "RangeStack", GT_COLUMN_TEXT                                                          \
    }

#endif
