/* Finds the meetings of some ranks: the positions of their loop (rank_log.h) at which they wait for
 * each other. A collective is one. So is a pause of the host, if the ranks' times show that it ends
 * when the last rank has arrived, as in a call of MPI or gloo. */
#ifndef GT_TOOLS_QUERY_MEETINGS_H
#define GT_TOOLS_QUERY_MEETINGS_H

#include "tools/query/rank_log.h"

enum {
    GT_MOST_MEETINGS = 8
};

/* One of some ranks that run the same loop at the same pace. */
struct gt_peer {
    const struct gt_rank_log *log;

    /* gt_meetings_find fills in the rest. The peer's arrival number `shift` + N at the main meeting
     * goes with the first peer's arrival number N. */
    int64_t shift;
    /* For each meeting, the last part of its pause, in which the rank does work of its own. */
    uint64_t own_ns[GT_MOST_MEETINGS];
};

struct gt_meetings {
    uint32_t positions[GT_MOST_MEETINGS]; /* the first is the main meeting */
    size_t count;
    /* Every peer is in its steady steps from the first peer's arrival number `first` at the main
     * meeting to just before its number `end`. */
    int64_t first, end;
    double per_step; /* arrivals at the main meeting */
};

/* `has_roles` says that the job's ranks do different work. Any pause may then be a wait for another
 * stage, so only collectives and exchanges count. */
void gt_meetings_find(struct gt_meetings *meetings, struct gt_rank_logs *logs,
                      struct gt_peer *peers, size_t count, bool has_roles);

/* Returns for how long a peer's host waited for other ranks, from the start of an entry's pause. */
uint64_t gt_meeting_pause_ns(const struct gt_meetings *meetings, const struct gt_peer *peer,
                             const struct gt_log_entry *entry);

#endif
