/* Finds the collectives in which a job's ranks were waiting when their traces ended, and what each
 * of those waits for.
 *
 * A rank is *in* each collective that is at the front of one of its queues (queues.h). Work that
 * was not timed may have finished unseen. So this plays the ranks' queues forward: a collective
 * that all its ranks are in, and agree on, is taken to have finished, unless a mark shows
 * otherwise. */
#ifndef GT_TOOLS_COLLECTIVES_BLOCKED_H
#define GT_TOOLS_COLLECTIVES_BLOCKED_H

#include "tools/collectives/queues.h"

/* Why a collective has not finished, from the most telling reason to the least. */
enum gt_blockage {
    GT_BLOCKED_BY_MISMATCH,
    GT_BLOCKED_BY_RANK,  /* which waits in no collective, and has not begun this one */
    GT_BLOCKED_IN_CYCLE, /* by a collective that in turn waits for this one */
    GT_BLOCKED_BY_NOTHING_SEEN,
    GT_BLOCKED_BY_ANOTHER, /* collective */
};

/* A collective that some rank was not seen to finish. */
struct gt_pending {
    struct gt_queued queued; /* private; it is first, so that a queue's entry leads here */
    struct gt_match match;
    bool differs; /* as gt_match_differs */

    /* The rest are set if some rank is in it. */
    const struct gt_collective_share *waiter; /* the share of such a rank */
    uint64_t waited_ns;                       /* the longest that any has been in it */
    uint64_t since_ns;                        /* the first of their calls, on the job's timeline */
    bool is_unseen; /* no rank timed it, so the ranks may be in a later one */
    enum gt_blockage blockage;
    struct gt_pending *awaited; /* a collective that one of its ranks is in, or NULL */

    /* Private: */
    bool is_certain, has_finished_somewhere;
    size_t visit;
};

/* How one rank stands towards a collective. */
struct gt_standing {
    enum {
        GT_STANDS_IN_IT,
        GT_STANDS_PAST_IT,
        GT_STANDS_BEHIND_WORK, /* it waits for `work`, which is no collective */
        GT_STANDS_ELSEWHERE,   /* it is in the collective `other` */
        GT_STANDS_BEFORE_IT,   /* it never called it, and waits for no other */
        GT_STANDS_UNKNOWN,     /* its trace ended before the process did */
        GT_STANDS_UNTRACED,
    } place;
    const struct gt_comm_rank *end;          /* NULL for GT_STANDS_UNTRACED */
    const struct gt_collective_share *share; /* NULL if the trace has no call of it */
    struct gt_pending *other;
    const struct gt_collective_share *other_share;
    const char *work;
};

/* Set `where`, which has an element for each member of the job, and zero the rest. */
struct gt_blocked {
    const struct gt_whereabouts *where;
    /* After gt_blocked_find, those that some rank is in come first: by `blockage`, then by time. */
    struct gt_pending **items;
    size_t count, capacity, occupied;

    /* Private: */
    size_t shares, certain_in_channel;
    struct gt_queues queues;
    bool blames_other_streams;
};

/* Takes each match of a log in turn. The log must outlive `blocked`. */
void gt_blocked_add(struct gt_blocked *blocked, const struct gt_match *match);
void gt_blocked_find(struct gt_blocked *blocked);
void gt_blocked_free(struct gt_blocked *blocked);

/* Returns how many of its communicator's ranks take part in a collective, and their numbers. For
 * one that is not a send, these are only the traced ranks. */
size_t gt_participant_count(const struct gt_match *match);
uint32_t gt_participant(const struct gt_match *match, size_t index);

struct gt_standing gt_standing_of(const struct gt_blocked *blocked,
                                  const struct gt_pending *pending, uint32_t rank);

#endif
