#include "tools/collectives/attempts.h"

#include <stdlib.h>

#include "tools/base/numbers.h"

/* Counts the processes with the member's rank that used NCCL, and had ended before it began. */
static size_t count_earlier(const struct gt_member *member, const struct gt_whereabouts *where) {
    const struct gt_job *job = member->job;
    size_t count = 0;
    for (size_t i = 0; member->rank >= 0 && i < job->count; i++) {
        count += job->members[i].rank == member->rank && where[i].uses_nccl &&
                 !where[i].is_running && !where[i].lacks_end &&
                 gt_member_time(&job->members[i], where[i].last_ns) < member->start_ns;
    }
    return count;
}

struct gt_attempts gt_attempts_find(const struct gt_job *job, const struct gt_whereabouts *where) {
    struct gt_attempts attempts = {gt_alloc(job->count * sizeof(size_t)), .count = 1};
    for (size_t i = 0; i < job->count; i++) {
        size_t attempt = attempts.of_member[i] = count_earlier(&job->members[i], where);
        if (where[i].uses_nccl) {
            attempts.count = gt_max(attempts.count, attempt + 1);
            attempts.failed = gt_max(attempts.failed, where[i].has_trouble ? attempt : 0);
        }
    }
    return attempts;
}

/* A rank that died before it used NCCL has counted one attempt too few. */
size_t gt_attempt_of_match(const struct gt_attempts *attempts, const struct gt_match *match) {
    size_t attempt = 0;
    for (size_t i = 0; attempts->count > 1 && i < match->comm->traced_count; i++) {
        attempt = gt_max(attempt, attempts->of_member[match->comm->traced[i]->member->index]);
    }
    return attempt;
}

void gt_attempts_free(struct gt_attempts *attempts) {
    free(attempts->of_member);
}
