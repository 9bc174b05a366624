/* Shows an export's progress as a percentage on one line of a terminal. The line appears only after
 * the first second, so that a short export prints nothing. */
#ifndef GT_TOOLS_EXPORT_PROGRESS_H
#define GT_TOOLS_EXPORT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct gt_progress {
    FILE *terminal; /* NULL to show nothing */
    uint64_t due_ns;
    bool is_shown;
    int percent;
};

void gt_progress_begin(struct gt_progress *progress, FILE *terminal);

/* Shows how much of the work is done, from 0 to 1. This reads the clock, so do not call it for
 * every event. */
void gt_progress_show(struct gt_progress *progress, double done);

/* Erases the line. */
void gt_progress_end(struct gt_progress *progress);

#endif
