/* Finds what was different in a period from the minute before it, which is what explains an
 * incident. It looks at each kind of call, at the host's time between calls, and at each kernel and
 * kind of copy. Calls are all recorded under any timing mode, so this needs neither steps nor GPU
 * times. docs/looking-back.md has the method. */
#ifndef GT_TOOLS_ANALYZE_CHANGES_H
#define GT_TOOLS_ANALYZE_CHANGES_H

#include <stdio.h>

#include "tools/base/json.h"
#include "tools/query/filter.h"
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

/* Reads the trace at which `filter` has begun, and adds its changes. Call gt_sites_begin_trace
 * afterwards, before `sites` is used for another reading. */
bool gt_changes_add(struct gt_changes *changes, struct gt_member *member,
                    const struct gt_filter *filter, struct gt_sites *sites, struct gt_error *error);

/* Puts the largest first. */
void gt_changes_sort(struct gt_changes *changes);
void gt_changes_free(struct gt_changes *changes);

/* These are in print_changes.c. The second adds the members "baseline_ns" and "changes". */
void gt_changes_print(const struct gt_changes *changes, FILE *file);
void gt_changes_add_json(const struct gt_changes *changes, struct gt_json *json);

#endif
