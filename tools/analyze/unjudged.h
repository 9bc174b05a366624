/* What an analysis could not look for, and why. Without this list, "no findings" would pass for "no
 * problems". */
#ifndef GT_TOOLS_ANALYZE_UNJUDGED_H
#define GT_TOOLS_ANALYZE_UNJUDGED_H

#include <stdio.h>

#include "tools/analyze/causes.h"
#include "tools/base/json.h"

/* One cause, and the kinds of finding that it kept from being judged. */
struct gt_omission {
    const char *cause; /* printed in JSON; scripts rely on it */
    uint64_t kinds;    /* bit N is set for gt_finding_kinds[N] */
    bool is_partial;   /* they were judged, but not in all of the run or all of its work */

    /* gt_unjudged_add fills in the rest, from the first process that has the cause. */
    char *reason;
    const struct gt_member *member; /* NULL if the cause is no process's */
    size_t processes;
};

/* A zeroed list is empty. */
struct gt_unjudged {
    struct gt_omission *items;
    size_t count, capacity;
};

/* Returns the kind's bit in gt_omission.kinds. */
uint64_t gt_omission_bit(const struct gt_finding_kind *kind);

/* `format` gives the reason as sentences, with the remedy if there is one. */
void gt_unjudged_add(struct gt_unjudged *unjudged, struct gt_omission omission,
                     const struct gt_member *member, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Adds what follows from the trace's missing records and times. Returns whether enough of
 * its work is on the timeline to judge when the GPU was idle. If the trace `has_start` of the
 * period that is judged, the loss of an older part does not matter. If the period `is_timed`,
 * untimed work outside it does not matter. */
bool gt_unjudged_add_trace(struct gt_unjudged *unjudged, const struct gt_trace *trace,
                           bool has_start, bool is_timed);

/* For a timeline that was judged: says so if work without a time hides a notable part of it. */
void gt_unjudged_add_unknown_time(struct gt_unjudged *unjudged, const struct gt_trace *trace,
                                  const struct gt_base *base);

/* Call this last. The kinds in `unwanted` are then listed only as such. */
void gt_unjudged_finish(struct gt_unjudged *unjudged, uint64_t unwanted);

/* Prints a section of analyze's text, unless the list is empty. */
void gt_unjudged_print(const struct gt_unjudged *unjudged, FILE *file);

/* Adds the array "not_judged", with `newline` before each item. */
void gt_unjudged_add_json(const struct gt_unjudged *unjudged, struct gt_json *json,
                          const char *newline);

void gt_unjudged_free(struct gt_unjudged *unjudged);

#endif
