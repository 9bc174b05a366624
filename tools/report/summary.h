/*
 * The state of a summary report whose rows have a key of several fields, such as a kernel's name,
 * grid and block. For rows that have only a name, see tally.h.
 */
#ifndef GT_TOOLS_REPORT_SUMMARY_H
#define GT_TOOLS_REPORT_SUMMARY_H

#include "tools/base/struct_map.h"
#include "tools/model/projector.h"
#include "tools/report/group.h"

/*
 * The report defines its own row structure. That must start with a member named `key`, followed at
 * once by `groups` members of type gt_group. Any other members come after those.
 */
struct gt_summary {
    struct gt_namer namer;
    struct gt_spill *spill;
    struct gt_struct_map rows;
    size_t groups;                  /* the number of gt_groups in each row */
    struct gt_projector *projector; /* NULL unless gt_summary_project was called */
    struct gt_projector_visitor projected;
    uint64_t op_visits; /* a counter for the `projected` visitor's own use */
};

struct gt_summary *gt_summary_create(struct gt_naming naming, struct gt_spill *spill,
                                     struct gt_struct_map rows, size_t groups);

/*
 * Makes the summary match operations with the ranges that they were launched in. The results go to
 * `visitor`, whose `user` is set to the summary. Returns the summary.
 */
struct gt_summary *gt_summary_project(struct gt_summary *summary,
                                      struct gt_projector_visitor visitor);

/* The `op` callback for a gt_report whose state is a summary. It needs gt_summary_project. */
void gt_summary_add_op(void *summary, const struct gt_op *op);
/* The `range` callback for a gt_report whose state is a summary. It needs gt_summary_project. */
void gt_summary_add_range(void *summary, const struct gt_range *range);
/* The `end_trace` and `destroy` callbacks for any gt_report whose state is a summary. */
void gt_summary_end_trace(void *summary, const struct gt_trace *trace);
void gt_summary_destroy(void *summary);

/*
 * Sorts the rows by their first group, in gt_group_order. Returns the sum of those groups' totals.
 */
double gt_summary_sort(struct gt_summary *summary);

#endif
