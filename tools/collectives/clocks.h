/* Lines up the clocks of a job's hosts by the collectives that they share. All ranks end an
 * all-reduce or the like nearly together, so the differences of those ends give each clock's offset
 * and drift. docs/ranks.md has the method. */
#ifndef GT_TOOLS_COLLECTIVES_CLOCKS_H
#define GT_TOOLS_COLLECTIVES_CLOCKS_H

#include "tools/model/job.h"

/* Does what gt_job_open does. If the traces have several clocks, it then reads some of them,
 * corrects the members' `start_ns` and `drift`, and fills in the job's `alignment`. */
bool gt_job_open_aligned(struct gt_job *job, const struct gt_names *paths, struct gt_error *error);

#endif
