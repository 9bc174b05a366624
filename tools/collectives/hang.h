/* The post-mortem of a job's collectives: those in which it hangs, the ranks that they wait for,
 * and those on which the ranks disagree. */
#ifndef GT_TOOLS_COLLECTIVES_HANG_H
#define GT_TOOLS_COLLECTIVES_HANG_H

#include "tools/base/builder.h"
#include "tools/model/trace.h"

struct gt_hang {
    struct gt_builder text; /* lines of safe text; empty if there is nothing to say */
    bool *is_suspect;       /* for each member of the job: the others seem to hang because of it */
    bool has_cause;         /* the text says why the job hangs, even if it can blame no rank */
};

/* Whether the process has a communicator, or is in a call that may make its first. */
bool gt_hang_may_be_in(const struct gt_trace *trace);

/* Reads every trace of the job. Call gt_hang_free even after a failure. */
bool gt_hang_find(struct gt_hang *hang, struct gt_job *job, struct gt_error *error);
void gt_hang_free(struct gt_hang *hang);

#endif
