/* The post-mortem of a job whose ranks wait for a communicator to be made. The traces do not say
 * which ranks that was to have, so any rank that is not making one may be the cause. */
#ifndef GT_TOOLS_COLLECTIVES_MAKING_H
#define GT_TOOLS_COLLECTIVES_MAKING_H

#include "tools/base/builder.h"
#include "tools/collectives/attempts.h"

/* Appends the lines, and marks the members that may be the cause. Returns false if no process of
 * the attempt that failed is in such a wait. */
bool gt_making_add(struct gt_builder *out, bool *suspects, const struct gt_job *job,
                   const struct gt_whereabouts *where, const struct gt_attempts *attempts);

#endif
