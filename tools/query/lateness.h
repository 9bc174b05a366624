/* Compares ranks that meet (meetings.h), step by step. The rank that comes last to the meetings
 * waits least in them. This finds that rank, what makes it late, and what that costs. */
#ifndef GT_TOOLS_QUERY_LATENESS_H
#define GT_TOOLS_QUERY_LATENESS_H

#include "tools/query/meetings.h"

enum {
    /* Fewer steps are not compared, and a rank that is late in fewer is no straggler. */
    GT_LEAST_COMPARED_STEPS = 3
};

/* How long a rank waited in meetings, and how long its other GPU work took. */
struct gt_rank_wait {
    const struct gt_member *member;
    size_t index; /* for the caller */
    double wait_ns, work_ns;
};

/* Sorts two or more ranks by their waits, so that the first is the candidate for the straggler. The
 * ranks that are nearer to the shortest wait than to the longest are late, and `*late` gets their
 * number. Returns a typical rank to compare them with: the median of the others. */
const struct gt_rank_wait *gt_sort_by_wait(struct gt_rank_wait *ranks, size_t count, size_t *late);

/* The share of a typical rank's time by which the straggler must wait less. */
static const double gt_notable_lead = 0.02;

enum gt_late_cause {
    GT_LATE_BY_PAUSE,  /* its host pauses longer at one position */
    GT_LATE_BY_HOST,   /* its host is slower throughout */
    GT_LATE_BY_KERNEL, /* one kind of its operations takes longer */
    GT_LATE_BY_GPU,    /* its GPU work takes longer throughout */
};

/* The result for some peers. Times are those of one step. */
struct gt_lateness {
    uint64_t steps; /* that were compared; if 0, so is the rest */
    double step_ns;
    struct gt_rank_wait least, typical;
    /* What the job would gain if no rank were late. If 0, so is the rest. */
    double gain_ns;
    bool changes; /* no rank is late as a rule, and `least` is only the one that costs most */
    size_t late_ranks;
    const struct gt_member *next_late; /* NULL if only one is late */

    /* The steps in which `least` is late, and why. If the straggler changes, the waits above and
     * the excess are means of those steps. */
    uint64_t late_steps;
    enum gt_late_cause cause;
    double excess_ns, part_ns;       /* of the host or the GPU, and of one position or kind in it */
    struct gt_log_entry example;     /* of that position or kind */
    const struct gt_site *last_site; /* of the entry before the example */

    bool *is_late; /* for each peer */

    /* Private: */
    struct gt_step_waits *by_step;
    double pause_share;
};

void gt_lateness_find(struct gt_lateness *lateness, struct gt_rank_logs *logs,
                      const struct gt_meetings *meetings, const struct gt_peer *peers,
                      size_t count);
void gt_lateness_free(struct gt_lateness *lateness);

/* Reads a peer's log, and tells for each entry which of the compared steps it belongs to. Set the
 * first three members, and zero the rest. */
struct gt_step_cursor {
    const struct gt_meetings *meetings;
    const struct gt_peer *peer;
    struct gt_log_cursor entries;
    int64_t arrivals;
    int64_t step; /* of the last entry returned, or -1 */
};

const struct gt_log_entry *gt_step_cursor_next(struct gt_step_cursor *cursor);

/* Returns how much of an entry's pause keeps other ranks waiting. `peer` is a late one. */
uint64_t gt_lateness_of_pause(const struct gt_lateness *lateness, size_t peer, int64_t step,
                              const struct gt_log_entry *entry);

#endif
