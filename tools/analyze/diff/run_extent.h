/* Decides whether the traces on each side of a comparison hold the whole of their run. A total from
 * a part of a run is too low, and so could hide a regression or fake one. */
#ifndef GT_TOOLS_ANALYZE_DIFF_RUN_EXTENT_H
#define GT_TOOLS_ANALYZE_DIFF_RUN_EXTENT_H

#include "tools/model/trace.h"

/* What one side's traces hold. A zeroed structure has no traces. */
struct gt_run_extent {
    char *gap;     /* the first reason to think that some of the run is missing, or NULL */
    char *failure; /* names the first process that exited with a status other than 0, or is NULL */
    struct gt_names ranks;
    size_t processes;
};

void gt_run_extent_add_job(struct gt_run_extent *extent, const struct gt_job *job);
void gt_run_extent_add_trace(struct gt_run_extent *extent, const struct gt_trace *trace);

/* Finds the gaps that show only beside the other run: a missing rank or process, or a failure that
 * the other run did not have. */
void gt_run_extent_compare(struct gt_run_extent extents[2]);

void gt_run_extent_free(struct gt_run_extent *extent);

#endif
