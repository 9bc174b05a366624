/* One step of a program's main loop. steps.h finds them. */
#ifndef GT_TOOLS_QUERY_LOOP_STEP_H
#define GT_TOOLS_QUERY_LOOP_STEP_H

#include "tools/base/certainty.h"
#include "tools/symbols/sites.h"

enum gt_step_phase {
    GT_STEP_WARM_UP, /* one of the first steps, which compile, load kernels or fill caches */
    GT_STEP_STEADY,
    GT_STEP_PARTIAL, /* the trace lacks a part of it */
};

/* The division of a step's time. Each moment counts once, for the first of these that applies. With
 * several GPUs, it is the mean of those that the loop uses. */
enum gt_share {
    GT_SHARE_KERNELS, /* also whole graph launches */
    GT_SHARE_COMMUNICATION,
    GT_SHARE_COPIES,  /* also memsets and prefetches */
    GT_SHARE_UNKNOWN, /* the GPU may have been running work that has no time */
    GT_SHARE_IDLE,
    GT_SHARE_COUNT,
};

/* The figures of one step, or their sums over several. */
struct gt_step_figures {
    uint64_t ns;
    uint64_t shares_ns[GT_SHARE_COUNT]; /* they add up to `ns` */
    uint64_t launches;                  /* of kernels and graphs */
    uint64_t first_launches;            /* of those that had never been launched before */
    uint64_t copies;
    uint64_t waits, wait_ns; /* see waits.h */
    uint64_t allocation_ns;  /* in allocations and frees */
    uint64_t extra_ops;      /* operations of a kind that most steps lack */
};

/* One step. (A gt_step is a frame of a stack walk.) */
struct gt_loop_step {
    uint64_t index; /* from 0; users see index + 1 */
    enum gt_step_phase phase;
    enum gt_certainty certainty; /* GT_ESTIMATE if some of its operations have no span */
    uint64_t start_ns, end_ns;
    uint64_t host_start_ns, host_end_ns; /* its calls start in [host_start_ns, host_end_ns) */
    bool has_spans;                      /* some of its operations have a time */
    /* The settings at its end, which `gtrace control` may have changed. */
    uint8_t mode;      /* enum gt_timing_mode */
    uint8_t backtrace; /* enum gt_backtrace */
    struct gt_step_figures figures;
    const struct gt_site *extra_site; /* of the first of its `extra_ops`; may be NULL */
};

#endif
