/* What the summaries share whose rows are told apart by more than a name. */
#ifndef GT_TOOLS_REPORT_SUMMARY_H
#define GT_TOOLS_REPORT_SUMMARY_H

#include "tools/base/struct_map.h"
#include "tools/model/projector.h"
#include "tools/report/group.h"

/* A row is its key, then its groups, then anything else. */
struct gt_summary {
    struct gt_namer namer;
    struct gt_spill *spill;
    struct gt_struct_map rows;
    size_t groups;                  /* in a row */
    struct gt_projector *projector; /* NULL until gt_summary_project */
    struct gt_projector_visitor projected;
    uint64_t op_visits; /* for that visitor to count */
};

struct gt_summary *gt_summary_create(struct gt_naming naming, struct gt_spill *spill,
                                     struct gt_struct_map rows, size_t groups);

/* Its ranges and operations are then nested, and go to the visitor, with the summary as `user`. */
struct gt_summary *gt_summary_project(struct gt_summary *summary,
                                      struct gt_projector_visitor visitor);

/* These fit a gt_report whose whole state is one summary. The first two need a projector. */
void gt_summary_add_op(void *summary, const struct gt_op *op);
void gt_summary_add_range(void *summary, const struct gt_range *range);
void gt_summary_end_trace(void *summary, const struct gt_trace *trace);
void gt_summary_destroy(void *summary);

/* Sorts as gt_group_order does their first groups, and returns the sum of those groups' totals. */
double gt_summary_sort(struct gt_summary *summary);

#endif
