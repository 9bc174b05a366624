/* Reads a process's trace into a log for the comparison of ranks (stragglers.h). The log lists the
 * operations in the order of their calls, each with what the host did before that call. It needs
 * few of the GPU's times, so it serves sampled traces too.
 *
 * A pause is a time in which no thread of the process queued GPU work or waited for any. A position
 * is a point of the program's loop, and has the same number in every rank. */
#ifndef GT_TOOLS_QUERY_RANK_LOG_H
#define GT_TOOLS_QUERY_RANK_LOG_H

#include "tools/base/spill.h"
#include "tools/query/filter.h"
#include "tools/symbols/sites.h"

/* The positions with fixed numbers. Any other stands for a kind of operation together with the kind
 * that its thread queued before. */
enum {
    GT_AT_COLLECTIVE, /* also the launch of a graph, if the process's graphs have collectives */
    /* A thread that launches no kernels returns a buffer to the GPU that had been copied to the
     * host. That is how gloo ends a collective. */
    GT_AT_EXCHANGE,
    GT_AT_COPY_BACK, /* any other thread does that, as a program may after a call of MPI */
    GT_FIXED_POSITIONS,
};

enum {
    GT_LOG_BATCH = 256 /* entries are written and read this many at a time */
};

/* One operation. Times are those of its trace. */
struct gt_log_entry {
    uint64_t call_id, call_start_ns;
    uint64_t host_ns;                      /* the sum of the pauses since the previous entry */
    uint64_t pause_start_ns, pause_end_ns; /* the longest of them */
    uint64_t start_ns, end_ns;             /* its span, or else the end of its call */
    uint64_t work_ns, collective_ns;       /* its time, which only a graph has of both kinds */
    /* For a recorded collective, a hash of its communicator and sequence; otherwise 0. */
    uint64_t collective;
    const struct gt_site *site;
    /* The ranges that were open for most of the pause, but not at the call; NULL if none. */
    const struct gt_site *range;
    uint32_t kind, position;
    bool is_steady, is_kernel;
};

struct gt_rank_log {
    const struct gt_member *member;
    uint64_t offset, count; /* of its entries in the spill */
    /* The steady steps that pass the filter. The times are those of one step. */
    uint64_t steps;
    double mean_step_ns, median_step_ns, kernels_ns, idle_ns;
    uint64_t gpu;             /* the number of its first GPU */
    bool is_whole;            /* the trace has the run from its start */
    uint64_t collectives;     /* in those steps */
    bool may_send;            /* some of them may be sends and receives, as a pipeline has */
    bool lacks_waits;         /* some of them have no time */
    bool has_estimated_waits; /* some of them have only an estimated time */
    /* The `collective` of the first steady entry in the largest communicator, or 0, and the number
     * of earlier entries at GT_AT_COLLECTIVE. */
    uint64_t landmark, landmark_arrival;
};

/* Whether the process has collectives, and only those in which all ranks take part. */
static inline bool gt_meets_all_on_gpu(const struct gt_rank_log *log) {
    return log->collectives && !log->may_send;
}

/* What the logs of a job share. Set the first four members, and zero the rest. */
struct gt_rank_logs {
    struct gt_sites *sites;
    struct gt_filter *filter; /* may be NULL */
    const char *step_range;   /* see gt_step_finder_new */
    struct gt_spill spill;
    struct gt_names kinds;     /* a kernel's mangled name, or words that begin with "[" */
    struct gt_idmap positions; /* maps two kinds to a position */
};

static inline size_t gt_position_count(const struct gt_rank_logs *logs) {
    return GT_FIXED_POSITIONS + logs->positions.count + 1;
}

bool gt_rank_log_read(struct gt_rank_logs *logs, struct gt_member *member, struct gt_rank_log *log,
                      struct gt_error *error);
void gt_rank_logs_free(struct gt_rank_logs *logs);

/* Whether entries of this kind are large copies between the host and a GPU. */
bool gt_kind_is_transfer(const struct gt_rank_logs *logs, size_t kind);

/* Reads a log's entries in order. Set the first two members, and zero the rest. */
struct gt_log_cursor {
    struct gt_rank_logs *logs;
    const struct gt_rank_log *log;
    uint64_t next;
    struct gt_log_entry batch[GT_LOG_BATCH];
};

/* Returns NULL after the last entry, or if the spill has failed. */
const struct gt_log_entry *gt_log_next(struct gt_log_cursor *cursor);

#endif
