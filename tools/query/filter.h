/* Decides which calls, operations and ranges reach the reports, for the options that choose a
 * time (time_filter.h), --filter-nvtx and -k. */
#ifndef GT_TOOLS_QUERY_FILTER_H
#define GT_TOOLS_QUERY_FILTER_H

#include "formats/util/regex.h"
#include "tools/model/trace.h"
#include "tools/query/time_filter.h"

/* A zeroed gt_filter keeps everything. */
struct gt_filter {
    /* A time or a range was given, or a trace is a saved part with a period. All of those apply. */
    bool has_period;
    bool is_only_saved;  /* only saved parts have periods */
    bool kept_any;       /* some call or operation was within the time */
    char *spanning_call; /* the function of a call that was in progress all that time, or NULL */
    bool matched;        /* some kernel has matched `pattern` */
    struct gt_period period; /* on the job's timeline, which all its traces share */
    struct gt_period
        rule_period; /* from the analysis rules' :start= and :end=; it narrows `period` */

    struct gt_filter_options options;
    struct gt_time_filter time;

    char *range;             /* NAME[@DOMAIN], or NULL */
    uint64_t range_index;    /* which instance of the range to keep, from 0 */
    uint64_t most_instances; /* the most instances of the range that any one trace has */
    char *other_domain;      /* a domain to suggest if the default one lacks the range */

    const char *step_range; /* the value of --step-range, or NULL; it drops nothing */

    const char *pattern; /* the value of -k, or NULL */
    regex_t regex;

    /* These fields describe the trace that is being read. */
    const struct gt_member *member;
    /* What all the options together keep, in the trace's own time. It ends before it starts if that
     * is nothing. It is valid only with `has_period`. */
    struct gt_period kept;
    uint64_t only_tid;       /* keep only this thread's calls and ranges; 0 keeps all */
    uint8_t *kernel_matches; /* caches whether each kernel matches, by the kernel's index */
    size_t kernel_match_capacity;
    bool lacks_range, kept_graph, dropped_graph;
    uint64_t unplaced_ops; /* graph nodes dropped, as the filter kept only some launches */
    /* The time of the operations that were kept, and how much longer the inferred spans among them
     * are than their durations. The visitor must have `infers_spans` for the latter. */
    uint64_t kept_ns, unexplained_ns;
};

/* Sets up the filter from the options, whose texts must outlive it. Call gt_filter_free even if
 * this fails. Then call gt_filter_begin_job, gt_filter_begin_trace for each trace, gt_filter_check,
 * and gt_filter_note. */
bool gt_filter_parse(struct gt_filter *filter, const struct gt_filter_options *options,
                     struct gt_error *error);
/* Makes the filter keep only what overlaps one instance of a range. `text` is
 * NAME[@DOMAIN][/INDEX]. If what follows the last slash is not a number, it is part of the name.
 * Returns false if the filter already has another range. */
bool gt_filter_set_range(struct gt_filter *filter, const char *text);
/* Makes the filter keep only what also overlaps `period`. */
void gt_filter_narrow(struct gt_filter *filter, struct gt_period period);
void gt_filter_free(struct gt_filter *filter);

static inline bool gt_filter_is_set(const struct gt_filter *filter) {
    return filter->has_period || filter->pattern;
}

/* Appends the suffix that nsys puts in the file name of a filtered report. */
void gt_filter_add_to_path(const struct gt_filter *filter, struct gt_builder *path);

/* Finds the period in the job. Fails as gt_time_filter_resolve does. */
bool gt_filter_begin_job(struct gt_filter *filter, const struct gt_job *job,
                         struct gt_error *error);

/* If no time was given for saved parts, chooses all the time that they cover. Call it after
 * gt_filter_begin_job. */
bool gt_filter_choose_saved_time(struct gt_filter *filter, const struct gt_job *job,
                                 struct gt_error *error);

/* Call this before reading each trace. With --filter-nvtx, it reads the whole trace once to find
 * the range. */
bool gt_filter_begin_trace(struct gt_filter *filter, struct gt_member *member,
                           struct gt_error *error);

/* Takes note of the calls that had not returned when the trace ended. `trace` may be NULL. */
void gt_filter_end_trace(struct gt_filter *filter, const struct gt_trace *trace);

/* Call this after the last trace. Fails if no trace had the requested instance of the range. */
bool gt_filter_check(const struct gt_filter *filter, struct gt_error *error);

/* Says in notes which period was shown, and if it was empty or no kernel matched. The job must
 * still be open. */
void gt_filter_note(const struct gt_filter *filter);
/* The same, with `label` before the period in place of "showing". If it is NULL, the period is
 * named only if it is empty. */
void gt_filter_note_as(const struct gt_filter *filter, const char *label);

/* Returns `kept`, or all time if the filter has no period. */
static inline struct gt_period gt_filter_period(const struct gt_filter *filter) {
    return filter->has_period ? filter->kept : (struct gt_period){INT64_MIN, INT64_MAX};
}

/* Whether a time was chosen that starts within what is left of the current trace. */
static inline bool gt_filter_has_start(const struct gt_filter *filter) {
    return gt_time_filter_is_set(&filter->time) &&
           filter->kept.start_ns >= filter->time.traces[filter->member->index].start_ns;
}

/* Returns a negative number if an instant is before the time that the filter keeps, 0 if it is
 * within that time, and a positive number if it is after it. */
int gt_filter_place(const struct gt_filter *filter, uint64_t time_ns);

/* Does the same for an operation, which is within that time if any part of it is. */
int gt_filter_place_op(const struct gt_filter *filter, const struct gt_op *op);

/* Returns whether a call is within the time, and passes --filter-nvtx. */
bool gt_filter_keeps_call(struct gt_filter *filter, const struct gt_call *call);
/* Does the same for a range. */
bool gt_filter_keeps_range(struct gt_filter *filter, const struct gt_range *range);
/* Does the same for an operation. It does not apply -k. The
 * visitor must `classify` graph launches with gt_filter_place_op. */
bool gt_filter_keeps_op(struct gt_filter *filter, const struct gt_op *op);

/* Returns whether a kernel passes -k. The pattern may match its full, base or mangled name. */
bool gt_filter_keeps_kernel(struct gt_filter *filter, const struct gt_kernel *kernel);

/* Does the same for any operation: with -k, all other work is left out. */
static inline bool gt_filter_keeps_work(struct gt_filter *filter, const struct gt_op *op) {
    return !filter->pattern || (op->kernel && gt_filter_keeps_kernel(filter, op->kernel));
}

#endif
