/* A row of the comparison: one name's time in both runs, and the verdict on its change. */
#ifndef GT_TOOLS_ANALYZE_DIFF_ROW_H
#define GT_TOOLS_ANALYZE_DIFF_ROW_H

#include "tools/analyze/diff/noise.h"
#include "tools/analyze/diff/options.h"

enum gt_diff_category {
    GT_DIFF_KERNEL,
    GT_DIFF_MEMORY,
    GT_DIFF_CALL,
};

/* One side of a row, on one basis. */
struct gt_amount {
    double count;
    double missing, in_graphs; /* the items without a time, and those of them inside graphs */
    double ns;                 /* includes `assumed_ns` */
    double assumed_ns;         /* the time that is assumed for the items that have none */
    double variance, allowance_ns;
    /* By the step: the variances of the time and of the count, from one step to another. */
    double ns_spread, count_spread;
};

/* A row's items in the steady steps of the process that is being read. */
struct gt_steady_sum {
    struct gt_noisy_sum sum;
    uint64_t step;
    struct gt_step_series {
        double current, sum, squares;
    } ns, count;
};

struct gt_diff_row {
    struct {
        const struct gt_name *name; /* NULL in a row of totals */
        uint64_t category;
    } key;
    struct gt_noisy_sum sums[2]; /* of the whole run, by side */
    struct gt_steady_sum steady;
    struct gt_amount amounts[2][2]; /* by basis and side */
    bool is_graph;                  /* the row of whole graph launches */
    /* In a row of totals, by basis: some of its work has no time at all in BEFORE, and is not in
     * AFTER. */
    bool lacks_baseline[2];

    /* gt_diff_row_compare sets the rest. */
    enum gt_basis basis;
    double change_ns, noise_ns;
    const char *verdict; /* "" if neither the time nor the count changed by more than the noise */
};

/* Notes that `steady.sum` got an item of `ns` in the step with this index. */
void gt_steady_sum_place(struct gt_steady_sum *steady, uint64_t step, uint64_t ns);

/* Adds `steady`, which is closed and covers `steps` steps, to a side's amount, and empties it. With
 * 0 steps, it only empties it. */
void gt_diff_row_end_process(struct gt_diff_row *row, enum gt_side side, uint64_t steps);

/* Completes a side's amounts, once both sides are read. `processes` is how many had steps. */
void gt_diff_row_end_side(struct gt_diff_row *row, enum gt_side side, size_t processes);

/* Adds a complete row to the totals of its category. */
void gt_diff_row_add(struct gt_diff_row *total, const struct gt_diff_row *row);

/* Compares the sides on `basis`, or by the run if the row has nothing in any steady step. `steps`
 * are the numbers of steady steps on each side. */
void gt_diff_row_compare(struct gt_diff_row *row, enum gt_basis basis, const double steps[2]);

/* Whether both sides have a time. */
bool gt_diff_row_is_comparable(const struct gt_diff_row *row);
const char *gt_diff_row_name(const struct gt_diff_row *row);

static inline const struct gt_amount *gt_diff_row_amount(const struct gt_diff_row *row,
                                                         enum gt_side side) {
    return &row->amounts[row->basis][side];
}

#endif
