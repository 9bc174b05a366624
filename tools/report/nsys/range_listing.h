/* What the trace reports of ranges share: a listing whose rows are nested ranges. */
#ifndef GT_TOOLS_REPORT_NSYS_RANGE_LISTING_H
#define GT_TOOLS_REPORT_NSYS_RANGE_LISTING_H

#include "tools/model/projector.h"
#include "tools/report/listing.h"

enum {
    /* A program that never pops would make a report's size the square of its ranges. */
    GT_DEEPEST_STACK = 1024
};

struct gt_range_row {
    struct gt_moment moment; /* starts with the projection, if those are listed */
    uint64_t duration_ns;    /* likewise */
    uint64_t start_ns, end_ns;
    uint64_t id, parent_id, level, children, children_ns, calls;
    enum gt_range_style style;
    const struct gt_thread *thread;
    uint64_t texts_offset, texts_bytes;
};

struct gt_range_listing {
    struct gt_listing *listing;
    struct gt_spill *spill;
    struct gt_projector *projector;
    bool lists_projections;
    const struct gt_member *member; /* whose trace is ending */
    struct gt_builder texts;
};

struct gt_range_listing *gt_range_listing_create(struct gt_spill *spill, bool lists_projections);

/* These fit a gt_report whose whole state is one of them. */
void gt_range_listing_add_op(void *listing, const struct gt_op *op);
void gt_range_listing_add_range(void *listing, const struct gt_range *range);
void gt_range_listing_end_trace(void *listing, const struct gt_trace *trace);
void gt_range_listing_destroy(void *listing);

void gt_range_listing_print(struct gt_range_listing *listing, struct gt_table *table,
                            const struct gt_column *columns,
                            void (*print_row)(const struct gt_range_row *row, const char *name,
                                              const char *stack, struct gt_table *table));

/* The five cells from Lvl to RangeStack. */
void gt_range_row_print_place(const struct gt_range_row *row, const char *stack,
                              struct gt_table *table);

#define GT_RANGE_PLACE_COLUMNS                                                                \
    {"Lvl", GT_COLUMN_NUMBER}, {"NumChild", GT_COLUMN_NUMBER}, {"RangeId", GT_COLUMN_NUMBER}, \
        {"ParentId", GT_COLUMN_NUMBER}, {                                                     \
        "RangeStack", GT_COLUMN_TEXT                                                          \
    }

#endif
