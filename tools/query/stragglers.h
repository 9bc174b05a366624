/* Finds a job's straggler: the rank that the others wait for. It also tells when each rank's host
 * waited for the others. `analyze` and --per-rank both use it, and docs/ranks.md has the method. */
#ifndef GT_TOOLS_QUERY_STRAGGLERS_H
#define GT_TOOLS_QUERY_STRAGGLERS_H

#include "tools/query/lateness.h"

/* A zeroed gt_stragglers has compared nothing, and knows of no waits. */
struct gt_stragglers {
    /* Of the ranks with most to gain. There is a straggler if its `gain_ns` is not 0. */
    struct gt_lateness lateness;
    const struct gt_site *site; /* where the straggler is late */
    /* Sentences that name the straggler and say why it is late, or say why none is named. NULL if
     * there are too few steps to compare. */
    char *verdict;
    /* The processes are ranks of one job, but there is no telling whether it has a straggler. */
    bool is_in_doubt;

    /* Private: */
    struct gt_rank_pauses *pauses; /* for each member of the job */
    struct gt_spill spill;
};

/* Reads every trace of the job, unless it is a single process without a rank. `filter` and
 * `step_range` (see gt_step_finder_new) may be NULL. `sites` must outlive the result. Call
 * gt_stragglers_free even after a failure. */
bool gt_stragglers_find(struct gt_stragglers *stragglers, struct gt_job *job,
                        struct gt_sites *sites, struct gt_filter *filter, const char *step_range,
                        struct gt_error *error);
void gt_stragglers_free(struct gt_stragglers *stragglers);

/* Whether the member waits for the straggler in most steps, so that nothing it does faster would
 * shorten them. */
bool gt_stragglers_hold_up(const struct gt_stragglers *stragglers, const struct gt_member *member);

enum gt_pause_kind {
    GT_PAUSE_WAITS,  /* the host waits for other ranks, or exchanges data with them */
    GT_PAUSE_DELAYS, /* it does what makes the others wait */
    GT_PAUSE_KINDS,
};

/* Returns how much of a period of the member's trace is in pauses of that kind. */
uint64_t gt_stragglers_pause_ns(struct gt_stragglers *stragglers, const struct gt_member *member,
                                enum gt_pause_kind kind, uint64_t from_ns, uint64_t to_ns);

#endif
