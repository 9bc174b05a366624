/* Decides whether a step means the same in both runs. */
#ifndef GT_TOOLS_ANALYZE_DIFF_STEP_MATCH_H
#define GT_TOOLS_ANALYZE_DIFF_STEP_MATCH_H

#include "tools/analyze/diff/comparison.h"

/* Returns why the runs' steps do not compare, or NULL if they do. The rows' amounts must be
 * complete. The caller frees the text. */
char *gt_step_mismatch(const struct gt_diff *diff);

#endif
