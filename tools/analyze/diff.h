/* Two jobs' kernels, copies and calls, matched by name. */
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

/* The paths must outlive the notes. */
bool gt_diff_read(struct gt_diff *diff, enum gt_side side, const struct gt_names *paths,
                  struct gt_notes *notes, struct gt_error *error);

/* After both sides. Fails only if the spill has. */
bool gt_diff_print(struct gt_diff *diff, struct gt_table *table, struct gt_error *error);

/* Whether both sides have GPU work with times. */
bool gt_diff_has_times(const struct gt_diff *diff);

/* After printing: names on stderr the GPU work that has grown by more than this share and by more
 * than the noise, and returns whether there is any. */
bool gt_diff_name_regressions(const struct gt_diff *diff, double share);

#endif
