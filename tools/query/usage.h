/* Divides each GPU's time, as one process saw it, into kinds of work and causes of idleness. It
 * also gives the idle gap before each operation. */
#ifndef GT_TOOLS_QUERY_USAGE_H
#define GT_TOOLS_QUERY_USAGE_H

#include "tools/base/numbers.h"
#include "tools/query/time_order.h"

/* What a GPU's time is spent on. Each moment is counted once, so where kinds of work overlap, it
 * goes to the first of them in this list. */
enum gt_use {
    GT_USE_KERNELS,
    GT_USE_COMMUNICATION,
    GT_USE_COPIES,
    /* The GPU was idle, for this reason: */
    GT_USE_STARTUP,
    GT_USE_HOST,
    GT_USE_IN_COPY,
    GT_USE_IN_ALLOC,
    GT_USE_IN_SYNC,
    GT_USE_WAITING, /* for other ranks */
    GT_USE_QUEUED,
    GT_USE_AFTER,
    /* It is not known whether the GPU was busy or idle: */
    GT_USE_UNTIMED,
    GT_USE_COUNT,
};

struct gt_usage {
    const struct gt_member *member;
    uint64_t gpu; /* the GPU's number in the job */
    char *name;
    uint64_t ns[GT_USE_COUNT];
    bool is_estimate; /* a notable part of its operations have inferred spans */
};

enum {
    /* A gap this long cannot be explained by the overhead of a launch. */
    GT_LONG_GAP_NS = 100 * 1000
};

/* An operation together with the one before it on its GPU. Such a pair identifies a position in the
 * program's loop. */
struct gt_op_pair {
    uint64_t count;
    bool had_long_gap;
};

/* The time for which a GPU was idle before an operation. */
struct gt_gap {
    uint64_t ns;
    uint64_t by_use[GT_USE_COUNT];
    uint64_t tracing_ns; /* an estimate of what tracing adds before an operation */
    /* The part of the gap in which the host was busy or synchronising, less tracing_ns. A rule that
     * blames some of this time on a finding subtracts it, so that later rules do not count the same
     * time again. */
    uint64_t unclaimed_ns;
    const struct gt_op_pair *pair; /* NULL if the trace has too many distinct pairs to track */
};

/* Tracks all the GPUs of one process. Set the fields down to `is_mid_run`, and zero the rest. */
struct gt_usages {
    struct gt_stragglers *stragglers; /* tells when `member` waited for other ranks; may be NULL */
    const struct gt_member *member;
    uint64_t begin_ns;
    uint64_t warm_ns;     /* when start-up ends */
    bool warms_up_slowly; /* count all idle time before warm_ns as start-up, as suits a framework */
    bool skips_pairs;     /* gaps get no `pair`, which saves time */
    bool is_mid_run;      /* the program was at work before `begin_ns` */
    struct gt_gpu_state **gpus;
    size_t gpu_count, gpu_capacity;
    struct gt_idmap threads, pairs;
    void *last_thread; /* the item of `threads` that was last looked up, or NULL */
    uint64_t last_thread_index;
    /* closed_ns is the time spent outside recording windows, up to the latest opening. closed_at_ns
     * is when the window closed, or 0 while it is open. */
    uint64_t closed_ns, closed_at_ns;
    bool has_opened;
};

/* Returns what a GPU's idle time counts as while the host is in a call of this kind. */
enum gt_use gt_use_of_call(enum gt_activity_kind kind);

/* Call this at the start of every activity, in time order. For an operation with a span, it fills
 * in `gap`. */
void gt_usages_add(struct gt_usages *usages, const struct gt_activity *activity,
                   struct gt_gap *gap);

/* Returns the usage of the GPU at `index`, up to `end_ns`. The caller frees its
 * `name`. */
struct gt_usage gt_usages_take(const struct gt_usages *usages, size_t index, uint64_t end_ns);

void gt_usages_free(struct gt_usages *usages);

#endif
