/* The comparison behind `gtrace diff`: two jobs' kernels, memory operations and calls, matched by
 * name. */
#ifndef GT_TOOLS_ANALYZE_DIFF_H
#define GT_TOOLS_ANALYZE_DIFF_H

#include "tools/query/notes.h"
#include "tools/table/table.h"

enum gt_side {
    GT_BEFORE,
    GT_AFTER,
};

struct gt_diff *gt_diff_new(void);
void gt_diff_free(struct gt_diff *diff);

/* Reads one side's traces. `paths` must outlive `notes`. */
bool gt_diff_read(struct gt_diff *diff, enum gt_side side, const struct gt_names *paths,
                  struct gt_notes *notes, struct gt_error *error);

/* Prints the comparison, after both sides have been read. Fails only if the spill file has
 * failed. */
bool gt_diff_print(struct gt_diff *diff, struct gt_table *table, struct gt_error *error);

/* Returns whether both sides have timed kernels, or both have timed memory operations. */
bool gt_diff_has_times(const struct gt_diff *diff);

/* Prints a note on stderr for each regression, and returns whether there was one. A regression is
 * GPU work whose time grew by more than the noise, and by more than `share` (a fraction) of its
 * earlier time. Call this after gt_diff_print. */
bool gt_diff_name_regressions(const struct gt_diff *diff, double share);

#endif
