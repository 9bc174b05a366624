/* Matches the collectives of a job's ranks, in bounded memory. Each rank's call is a *share*. The
 * log takes the shares trace by trace, sorts them, and then gives those of one collective together.
 * A send and its receive count as one collective of two ranks.
 *
 * Nothing here points into a trace, so each can be freed once it has been added. */
#ifndef GT_TOOLS_COLLECTIVES_LOG_H
#define GT_TOOLS_COLLECTIVES_LOG_H

#include "tools/base/sorter.h"
#include "tools/base/spill_array.h"
#include "tools/model/collective.h"
#include "tools/query/filter.h"
#include "tools/symbols/sites.h"

/* A communicator, as the job's traces know it together. */
struct gt_comm {
    size_t index;
    uint64_t identity; /* 0 if unknown; it then has only one traced rank */
    uint32_t ranks;
    struct gt_comm_rank **traced; /* by rank, once the log is sorted */
    size_t traced_count, capacity;
    struct gt_idmap by_rank;
};

/* A rank of a communicator that has a trace. */
struct gt_comm_rank {
    struct gt_comm *comm;
    const struct gt_member *member;
    uint32_t rank;
    uint32_t device; /* its ordinal in the process, if it `has_device` */
    bool has_device; /* it has queued work */
    bool has_twin;   /* its process has another rank of the communicator */
    /* For each channel (gt_share_channel), 1 more than its highest sequence in the trace. */
    struct gt_idmap counts;
};

enum gt_progress_of_share {
    GT_SHARE_FINISHED,
    GT_SHARE_UNSEEN, /* it was not timed, and nothing shows whether it finished */
    GT_SHARE_UNFINISHED,
    GT_SHARE_ABORTED,      /* it ended only when the program aborted a communicator */
    GT_SHARE_NOT_LAUNCHED, /* the host is still in its call or its group */
    GT_SHARE_FAILED,       /* the host hung there until `end_ns`, when it got an error or aborted */
};

/* One rank's call. The fields are those of a gt_collective, and the times are those of its trace.
 * A batch is the shares that have one kernel, and so one span. */
struct gt_collective_share {
    struct gt_comm_rank *end;
    const struct gt_site *site; /* NULL if the log has no `sites` */
    uint64_t sequence, count, bytes;
    uint64_t call_id, call_start_ns, queued_by, queued_ns, start_ns, end_ns;
    uint64_t ns;        /* its batch's duration, measured or inferred, or 0 */
    uint64_t hidden_ns; /* the part of the span in which other kernels ran on its GPU */
    uint64_t batch, batch_bytes;
    uint32_t stream;
    int32_t peer;
    uint32_t data_type, reduction;
    uint8_t kind, state, quality, progress;
    bool is_replay, is_alone; /* it is the only one in its batch */
    bool is_kept;             /* it passes the filter */
};

static inline bool gt_share_has_span(const struct gt_collective_share *share) {
    return share->state == GT_COLLECTIVE_QUEUED && share->quality < GT_UNTIMED;
}

/* Sequences count within a channel. That is 0 for collectives, and stands for the sender and the
 * receiver otherwise. */
static inline uint64_t gt_share_channel(const struct gt_collective_share *share) {
    uint64_t own = (uint64_t)share->end->rank + 1;
    uint64_t peer = (uint32_t)share->peer + UINT64_C(1);
    return share->kind == GT_COLLECTIVE_SEND      ? own << 32 ^ peer
           : share->kind == GT_COLLECTIVE_RECEIVE ? peer << 32 ^ own
                                                  : 0;
}

/* Whether no rank can finish this kind before all have begun it. They then end nearly together. */
static inline bool gt_kind_joins_all(enum gt_collective_kind kind) {
    return kind == GT_COLLECTIVE_ALL_REDUCE || kind == GT_COLLECTIVE_ALL_GATHER ||
           kind == GT_COLLECTIVE_REDUCE_SCATTER || kind == GT_COLLECTIVE_ALL_TO_ALL;
}

/* One collective: the shares that the traces have of it, by rank. There is at least one. */
struct gt_match {
    const struct gt_comm *comm;
    uint64_t channel, sequence;
    const struct gt_collective_share *shares;
    size_t count;
    size_t needed; /* how many shares it has if none is missing */
};

/* Set the first members, and zero the rest. */
struct gt_collective_log {
    struct gt_sites *sites;   /* may be NULL */
    struct gt_filter *filter; /* may be NULL */
    bool measures_overlap;    /* otherwise `hidden_ns` is 0 */
    bool keeps_failed_hangs;  /* otherwise no share is GT_SHARE_FAILED */
    /* Unless it is NULL, gets each kernel of NCCL or RCCL that belongs to no recorded call, as a
     * share whose `end` has only a `member`. `runs` is as gt_op_runs. */
    void (*unrecorded)(void *user, const struct gt_collective_share *share, uint64_t runs);
    void *user;

    struct gt_comm **comms;
    size_t comm_count, comm_capacity;

    /* When the last trace queued its first share that may be unfinished, or else UINT64_MAX. */
    uint64_t open_since_ns;

    /* Private: */
    struct gt_idmap by_identity;
    struct gt_spill spill;
    struct gt_sorter *sorted;
    uint64_t batches;
    struct gt_collective_share *group;
    size_t group_capacity;
    const struct gt_collective_share *next;
    /* The trace that is being read. */
    const struct gt_member *member;
    struct gt_idmap ends; /* by the communicator's index */
    struct gt_spill_array held;
    struct gt_spill kernel_spill;
    struct gt_sorter *kernels;
    uint64_t abort_ns, last_call_ns, last_queued_by, last_start_ns;
};

/* To add a trace while reading it for something else, call these from the visitor's callbacks. The
 * sites and the filter must have begun that trace. */
void gt_collective_log_begin_trace(struct gt_collective_log *log, const struct gt_member *member);
void gt_collective_log_add(struct gt_collective_log *log, const struct gt_collective *collective);
void gt_collective_log_add_call(struct gt_collective_log *log, const struct gt_call *call);
void gt_collective_log_end_trace(struct gt_collective_log *log, const struct gt_trace *trace);

/* Reads a trace, and adds it. */
bool gt_collective_log_read(struct gt_collective_log *log, struct gt_member *member,
                            struct gt_error *error);

/* After the last trace, gives the collectives by communicator, channel and sequence. Returns false
 * after the last. `match` is valid until the next call. Then call gt_collective_log_check. */
bool gt_collective_log_next(struct gt_collective_log *log, struct gt_match *match);

/* Fails if a temporary file has, so that the matches were incomplete. */
bool gt_collective_log_check(const struct gt_collective_log *log, struct gt_error *error);
void gt_collective_log_free(struct gt_collective_log *log);

/* Whether a collective's work passes the filter, which may be NULL. */
bool gt_filter_keeps_collective(struct gt_filter *filter, const struct gt_collective *collective);

/* Returns NULL if that rank has no trace. */
const struct gt_comm_rank *gt_comm_rank_of(const struct gt_comm *comm, uint32_t rank);

#endif
