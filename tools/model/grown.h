/* The ranks that ncclCommGrow adds cannot know the identity that the old ranks give the new
 * communicator, or its descendants. Only the root's trace ties the two together. */
#ifndef GT_TOOLS_MODEL_GROWN_H
#define GT_TOOLS_MODEL_GROWN_H

#include "tools/model/job.h"

/* Returns a communicator's identity as its oldest ranks have it. For an added rank, this may first
 * search all the job's traces, so the result does not depend on which have been read. */
uint64_t gt_shared_identity(struct gt_job *job, const struct gt_rec_communicator *record);

#endif
