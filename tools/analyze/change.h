/* What was different in a period, as changes.h and awaited.h find it. */
#ifndef GT_TOOLS_ANALYZE_CHANGE_H
#define GT_TOOLS_ANALYZE_CHANGE_H

#include "tools/base/period.h"
#include "tools/symbols/sites.h"

enum gt_change_kind {
    GT_CHANGE_HOST,    /* the time between two GPU calls */
    GT_CHANGE_SILENCE, /* the time from the last GPU call to the period's end */
    GT_CHANGE_WAIT,    /* a call that waits for the GPU */
    GT_CHANGE_CALL,
    GT_CHANGE_KERNEL,
    GT_CHANGE_COPY, /* also a memset or a prefetch */
};

/* Something that took longer than usual, or happened more often. */
struct gt_change {
    enum gt_change_kind kind;
    const struct gt_member *member;
    char *name; /* of the function or the work; for the host's time, of the call that ended it */
    /* Each may be NULL. `after` is the line of the call that began the host's time. */
    const struct gt_site *site, *after, *range;
    uint64_t extra_ns;         /* beyond what the time before leads one to expect */
    uint64_t count, mean_ns;   /* of the unusual occurrences */
    uint64_t usual_ns;         /* the median before, if it became slower; otherwise 0 */
    uint64_t usual_count;      /* otherwise, how often it was expected */
    uint64_t start_ns, end_ns; /* of the first unusual occurrence and of the last */
    struct gt_period on_wall;  /* the same on the wall clock */
    bool is_sample;            /* only some of this work was timed, so `extra_ns` is too low */
    bool is_launch_call;
    bool is_unfinished;    /* its one occurrence lasts to the end of the trace */
    bool has_untimed_work; /* for a wait: much of the work that it was for was not timed */
};

/* A zeroed structure has no changes. */
struct gt_changes {
    struct gt_change *items;
    size_t count, capacity;
    uint64_t baseline_ns; /* the longest time that a process was compared with; 0 if none had any */
};

#endif
