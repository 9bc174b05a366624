/*
 * A tally: the state of a summary report that has one row for each name. It groups durations or
 * sizes by the name of the function or operation, and keeps CUDA's and HIP's apart.
 */
#ifndef GT_TOOLS_REPORT_TALLY_H
#define GT_TOOLS_REPORT_TALLY_H

#include "tools/report/group.h"

struct gt_tally {
    struct gt_namer namer;
    struct gt_spill *spill;
    struct gt_group *groups;
    size_t count, capacity;
    /*
     * Maps gt_vendor_slot(name->index, vendor) to 1 + the index in `groups`, or to 0 for no group.
     */
    size_t *slots;
    size_t slot_capacity;
};

/*
 * The `create`, `call`, `end_trace` and `destroy` callbacks for a gt_report whose state is a tally.
 * If `spill` is NULL, the tally does not store the values, and so has no medians.
 */
void *gt_tally_create(struct gt_naming naming, struct gt_spill *spill);
void gt_tally_call_time(void *tally, const struct gt_call *call);
void gt_tally_end_trace(void *tally, const struct gt_trace *trace);
void gt_tally_destroy(void *tally);

/* Adds an operation's duration to the group for its name. */
void gt_tally_op_time(struct gt_tally *tally, const struct gt_op *op);
/* Adds an operation's size to the group for its name. */
void gt_tally_op_bytes(struct gt_tally *tally, const struct gt_op *op);

/*
 * Sorts the groups, largest total first, and returns the sum of their totals. A name that both
 * vendors use gets " [CUDA]" or " [HIP]" appended. Nothing may be added to the tally afterwards.
 */
double gt_tally_sort(struct gt_tally *tally);

/*
 * Sorts the tally and prints it as one of nsys's time summaries. The two titles head the column of
 * counts and the column of names.
 */
void gt_tally_print_times(struct gt_tally *tally, struct gt_table *table, const char *count_title,
                          const char *name_title);

/* Like gt_tally_print_times, with a Category column. It can be the `print` of a gt_report. */
void gt_tally_print_categories(void *tally, struct gt_table *table);

static inline bool gt_op_moves_memory(const struct gt_op *op) {
    return op->kind == GT_OP_COPY || op->kind == GT_OP_FILL || op->kind == GT_OP_PREFETCH;
}

#endif
