/* What each process had not finished, as a queue for each stream and one for the host. A stream
 * waits for another only through an event, through a communicator that both use, or if one is the
 * legacy default stream and the other is a blocking stream. */
#ifndef GT_TOOLS_COLLECTIVES_QUEUES_H
#define GT_TOOLS_COLLECTIVES_QUEUES_H

#include "tools/collectives/whereabouts.h"

/* How far a collective has come in all the queues that have it. */
struct gt_queued {
    size_t away;     /* its shares that are not at the front of their queues */
    bool may_retire; /* it finishes once none is away */
    bool is_retired;
};

/* A rank's share of a collective, or other GPU work that never finishes, or else a wait. */
struct gt_queue_entry {
    struct gt_queued *collective;
    const struct gt_collective_share *share;
    const char *work;
    uint64_t queued_ns;
    /* A wait is over once so many entries of that queue are. */
    const struct gt_stream_queue *source;
    size_t source_count;
};

/* A zeroed gt_queues is empty. */
struct gt_queues {
    struct gt_idmap processes;
};

void gt_queues_add(struct gt_queues *queues, const struct gt_whereabouts *where,
                   struct gt_queued *collective, const struct gt_collective_share *share);
/* Call it once, after the last share has been added. */
void gt_queues_link(struct gt_queues *queues);
/* Runs the queues from their starts as far as they can go. Set each gt_queued first. */
void gt_queues_play(struct gt_queues *queues);
void gt_queues_free(struct gt_queues *queues);

/* Whether two shares of a process are launched together. */
bool gt_shares_run_together(const struct gt_collective_share *a,
                            const struct gt_collective_share *b);

/* These return an entry that has a `share` or `work`, or NULL. The first gives what is running in
 * place of a share, which may be its own batch. The second gives what keeps a rank from a
 * collective that it has not called. The third gives earlier `work` that is running on a share's
 * GPU, in any stream. */
const struct gt_queue_entry *gt_queues_ahead_of(const struct gt_queues *queues,
                                                const struct gt_collective_share *share);
const struct gt_queue_entry *gt_queues_holding(const struct gt_queues *queues,
                                               const struct gt_comm_rank *end);
const struct gt_queue_entry *gt_queues_beside(const struct gt_queues *queues,
                                              const struct gt_collective_share *share);

#endif
