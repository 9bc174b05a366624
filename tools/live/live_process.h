/* What a monitor (monitor.h) knows of one process.
 *
 * Each figure is kept in two ways: as a total, which never decreases, and for each of the last
 * seconds. Durations include the estimates for work that was not timed and for kernels in graphs.
 * Times are those of the process's trace (trace.h). Names hold whatever bytes the program used, so
 * escape them before printing. */
#ifndef GT_TOOLS_LIVE_LIVE_PROCESS_H
#define GT_TOOLS_LIVE_LIVE_PROCESS_H

#include "tools/query/usage.h"

enum gt_work_class {
    GT_CLASS_KERNEL, /* also a graph launch whose nodes have no times */
    GT_CLASS_COPY,
    GT_CLASS_MEMSET, /* also a prefetch */
    GT_CLASS_COLLECTIVE,
    GT_CLASS_COUNT,
};

/* Some operations, waits or steps, and the sum of their durations. */
struct gt_amount {
    uint64_t count, ns;
};

/* What one process did on one GPU in some period. */
struct gt_gpu_figures {
    /* The division of the period. Each moment counts once, so the sum is the period's length, less
     * any time in which nothing was recorded. Without timing, it is all GT_USE_UNTIMED. A gap
     * counts as GT_USE_HOST while it lasts, unless a call or queued work explains it by then.
     * GT_USE_WAITING and GT_USE_AFTER stay 0. */
    uint64_t use_ns[GT_USE_COUNT];
    /* Operations that overlap each count in full here. */
    struct gt_amount work[GT_CLASS_COUNT];
    uint64_t estimated_ns; /* the part of the time in `work` that was not measured */
    uint64_t untimed_ops;  /* the operations in `work` that have no time at all */
    uint64_t copy_bytes[GT_DIRECTION_COUNT];
    uint64_t collective_calls, collective_bytes;
    /* These two are levels and not sums: the highest in the period, or in a total the latest. */
    uint64_t memory_bytes; /* device memory that is allocated */
    uint64_t tensor_bytes; /* the most that PyTorch's tensors have held so far, or 0 */
};

static inline uint64_t gt_figures_busy_ns(const struct gt_gpu_figures *figures) {
    return figures->use_ns[GT_USE_KERNELS] + figures->use_ns[GT_USE_COMMUNICATION] +
           figures->use_ns[GT_USE_COPIES];
}

static inline uint64_t gt_figures_period_ns(const struct gt_gpu_figures *figures) {
    uint64_t ns = 0;
    for (int use = 0; use < GT_USE_COUNT; use++) {
        ns += figures->use_ns[use];
    }
    return ns;
}

/* What one process did in some period, apart from its GPUs. */
struct gt_process_figures {
    struct gt_amount steps, waits;
    uint64_t errors; /* calls that failed */
    /* `steps` has those that ended in the period. These three, which a total lacks, are of all that
     * overlap it: the time that they cover, the sum of each one's part of that time multiplied by
     * its duration, and the longest duration. */
    uint64_t in_steps_ns;
    double weighted_steps;
    uint64_t longest_step_ns;
};

/* A kernel, a line, or the site of a wait. */
struct gt_live_row {
    const char *name;              /* a demangled kernel, "[CUDA memcpy ...]", or the site's text */
    const struct gt_site *site;    /* NULL in a table of kernels */
    enum gt_work_class work_class; /* in a table of kernels */
    struct gt_amount total;
    uint64_t estimated_ns; /* the part of `total.ns` that was not measured */
    bool lacks_times;      /* some of its operations have no time at all */
    uint64_t serial;       /* no other row of the monitor ever has this number */
};

enum {
    GT_MOST_LIVE_ROWS = 2048
};

/* At most GT_MOST_LIVE_ROWS rows, in no order. When the table is full, a new name takes the place
 * of a row that has had nothing for a minute, or else counts in `other`. */
struct gt_live_table {
    struct gt_live_row **rows;
    size_t count;
    struct gt_live_row *other; /* never NULL, and not among `rows` */
    struct gt_amount total;    /* of all rows that there have ever been, and `other` */
};

/* The oldest operation of a stream that has not been seen to finish. */
struct gt_live_stream {
    uint64_t number;
    const char *name; /* NULL if the program gave it none */
    const char *operation;
    const struct gt_site *site;
    uint64_t age_ns;   /* since it could start: its call, or the end of the work before it */
    uint64_t queued;   /* the unfinished operations, including this one */
    bool is_stuck;     /* as a post-mortem judges it */
    bool may_be_later; /* it was not timed, so the stream may be in any of the others instead */
};

struct gt_live_gpu {
    uint64_t ordinal; /* in its process */
    uint64_t number;  /* in the job; the same in every process that uses the GPU */
    const char *name, *uuid;
    uint64_t capacity_bytes;
    struct gt_gpu_figures total;
    struct gt_live_table kernels, lines; /* `kernels` also has copies and memsets */
    struct gt_live_stream *streams;      /* those with unfinished work, the oldest first */
    size_t stream_count;
};

enum gt_live_state {
    GT_LIVE_RUNNING,
    GT_LIVE_SILENT, /* it exists, but has written nothing for seconds, as after SIGSTOP */
    GT_LIVE_EXITED, /* `code` is the exit status */
    GT_LIVE_EXECED,
    GT_LIVE_SAVED,  /* the trace is a saved part, which ends before the process did */
    GT_LIVE_KILLED, /* `code` is the signal, or 0 if that is unknown */
};

struct gt_live_process {
    uint64_t serial; /* no other process of the monitor ever has this number */
    /* Its path, host, program, pid, rank and ids. `label` is as in a report of the processes that
     * are followed now. */
    const struct gt_member *member;
    const char *job;     /* the name of its run: the trace's, without rank, number or extension */
    const char *command; /* quoted as for a shell */
    enum gt_live_state state;
    uint64_t code;
    enum gt_timing_mode mode; /* the present one */
    bool is_paused;           /* it is outside a recording window, or was told to pause */
    bool is_simulated;
    bool has_losses; /* a part was missed: --max-size dropped it first, or it is damaged */

    /* The figures cover the time from `from_ns` to `until_ns`, which is a second or two before
     * `alive_ns`, the last sign of life. `until_unix_ns` is the same on the wall clock. */
    uint64_t from_ns, until_ns, until_unix_ns, alive_ns;
    struct gt_process_figures total;
    struct gt_live_table waits; /* by site */
    struct gt_live_gpu **gpus;  /* by ordinal */
    size_t gpu_count;
    uint64_t pinned_bytes, managed_bytes;

    const char *step_beginning; /* as in gt_steps; NULL while no loop has been found */
    uint64_t last_step_ns;      /* the duration of the latest step, or 0 */
    uint64_t typical_step_ns;   /* the median of the latest steps, or 0 */
    uint64_t last_step_end_ns;
    /* The part of the latest step that was GT_USE_HOST, as while a server waits for a request. It
     * is the least of the process's GPUs. It and `last_step_end_ns` are set before `step` is
     * called. */
    uint64_t last_step_host_ns;

    const char *last_error; /* the result of the latest call that failed, or NULL */
    const char *fault;      /* the GPU's fault, or NULL */
    /* The call that has been in progress for longest. `function` is NULL if there is none. */
    struct {
        const char *function;
        const struct gt_site *site;
        uint64_t age_ns;
        bool is_wait;
    } open_call;
    bool is_stuck; /* as a post-mortem judges it */

    void *user; /* for the caller; NULL at first */
};

static inline bool gt_live_has_ended(const struct gt_live_process *process) {
    return process->state >= GT_LIVE_EXITED;
}

/* These three sum `seconds` whole seconds, which end `ago_s` seconds before the last whole second
 * up to `until_ns`. So (0, 10) is the last ten seconds, and (n, 1) a point of a chart. Once the
 * process has ended, its last part of a second counts as a whole one. Seconds that are before
 * `from_ns` or the history add nothing. */
struct gt_gpu_figures gt_live_gpu_recent(const struct gt_live_gpu *gpu, unsigned ago_s,
                                         unsigned seconds);
struct gt_process_figures gt_live_process_recent(const struct gt_live_process *process,
                                                 unsigned ago_s, unsigned seconds);
struct gt_amount gt_live_row_recent(const struct gt_live_row *row, unsigned ago_s,
                                    unsigned seconds);

/* Returns how much of that period the figures cover: what to divide by for a rate. */
uint64_t gt_live_recent_ns(const struct gt_live_process *process, unsigned ago_s, unsigned seconds);
/* The same, for only the time from `since_ns` on. */
uint64_t gt_live_recent_since_ns(const struct gt_live_process *process, uint64_t since_ns,
                                 unsigned ago_s, unsigned seconds);

#endif
