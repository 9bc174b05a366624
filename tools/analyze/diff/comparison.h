/* The state of a comparison, which only this folder sees. */
#ifndef GT_TOOLS_ANALYZE_DIFF_COMPARISON_H
#define GT_TOOLS_ANALYZE_DIFF_COMPARISON_H

#include "tools/analyze/diff/row.h"
#include "tools/analyze/diff/run_extent.h"
#include "tools/analyze/diff/run_steps.h"
#include "tools/base/struct_map.h"

struct gt_diff {
    struct gt_diff_options options;
    struct gt_spill spill;
    struct gt_namer namer;
    struct gt_struct_map rows;
    struct gt_diff_row totals[GT_DIFF_CALL]; /* of kernels, and of memory operations */
    struct gt_run_extent extents[2];
    struct gt_run_steps steps[2];
    /* Some launches of graphs that are timed by node were timed as a whole. How many is a matter of
     * chance, so the row of whole launches says nothing by itself. */
    bool mixes_graph_timing;
    bool has_unsampled; /* --timing=sampled left some work untimed */

    /* The rest is set once both sides are read. */
    enum gt_basis basis;
    bool has_steps;     /* both runs have steps, and they compare */
    char *step_problem; /* otherwise why not, if they were wanted */
};

static inline const char *gt_side_name(const struct gt_diff *diff, enum gt_side side) {
    if (diff->options.is_of_incident) {
        return side == GT_BEFORE ? "time before" : "period";
    }
    return side == GT_BEFORE ? "first run" : "second run";
}

/* Returns the steps, or the steady steps, of a side's mean process. The side must have steps. */
static inline double gt_diff_step_count(const struct gt_diff *diff, enum gt_side side,
                                        bool only_steady) {
    const struct gt_run_steps *run = &diff->steps[side];
    return (double)(only_steady ? run->steady_count : run->count) / (double)run->processes;
}

#endif
