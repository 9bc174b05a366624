/* Tells apart the attempts of a job whose ranks were started again after a failure, as torchrun
 * does. Their traces are one run, but a post-mortem of collectives is about one attempt. */
#ifndef GT_TOOLS_COLLECTIVES_ATTEMPTS_H
#define GT_TOOLS_COLLECTIVES_ATTEMPTS_H

#include "tools/collectives/whereabouts.h"

/* Attempts count from 0. */
struct gt_attempts {
    size_t *of_member;
    size_t count;
    size_t failed; /* the last in which a process that uses NCCL has trouble, or else 0 */
};

/* `where` has an element for each member of the job. */
struct gt_attempts gt_attempts_find(const struct gt_job *job, const struct gt_whereabouts *where);
size_t gt_attempt_of_match(const struct gt_attempts *attempts, const struct gt_match *match);
void gt_attempts_free(struct gt_attempts *attempts);

#endif
