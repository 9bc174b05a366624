/* Turns the options --last, --since, --until and --filter-time into one period, which all the
 * traces of a job share. filter.h applies it. */
#ifndef GT_TOOLS_QUERY_TIME_FILTER_H
#define GT_TOOLS_QUERY_TIME_FILTER_H

#include "tools/base/builder.h"
#include "tools/base/wall_time.h"
#include "tools/model/trace_times.h"

/* The values of the options that filter, as typed. Each may be NULL. */
struct gt_filter_options {
    const char *last, *since, *until, *time, *range, *kernels;
};

/* One end of the period, as the user gave it. */
struct gt_period_end {
    enum {
        GT_END_NONE,
        GT_END_AFTER_START, /* `ns` after the job's start */
        GT_END_BEFORE_END,  /* `ns` before the job's end, or before now */
        GT_END_WALL,
    } kind;
    int64_t ns;
    struct gt_wall_time wall;
    const char *option, *text; /* for messages */
};

/* A zeroed structure chooses all time. */
struct gt_time_filter {
    struct gt_period_end since, until;
    int64_t last_ns; /* the length of the period, if --last gave it; otherwise 0 */

    /* gt_time_filter_resolve sets the rest. */
    struct gt_trace_times *traces; /* one for each member of the job */
    size_t trace_count;
    /* The member that ends last. The periods are in the time of its trace. */
    const struct gt_member *reference;
    struct gt_period covered; /* from the earliest start of a trace to the latest end */
    struct gt_period chosen;  /* an end that the user left open is INT64_MIN or INT64_MAX */
};

bool gt_time_filter_parse(struct gt_time_filter *filter, const struct gt_filter_options *options,
                          struct gt_error *error);
void gt_time_filter_free(struct gt_time_filter *filter);

static inline bool gt_time_filter_is_set(const struct gt_time_filter *filter) {
    return filter->since.kind || filter->until.kind || filter->last_ns;
}

/* Whether it has only times that count from the job's start, as nsys's --filter-time does. */
static inline bool gt_time_filter_is_from_start(const struct gt_time_filter *filter) {
    return filter->since.kind <= GT_END_AFTER_START && filter->until.kind <= GT_END_AFTER_START &&
           !filter->last_ns;
}

/* Converts a time since the job's start to the time of a member's trace. INT64_MIN and INT64_MAX
 * stay as they are. */
int64_t gt_time_in_member(const struct gt_member *member, int64_t job_ns);

/* Finds the period in a job, for which it goes through each trace once. Fails if a time is
 * ambiguous, or if the traces cover none of the period, unless gt_time_filter_is_from_start. It may
 * be called again for another job. The functions below need it. */
bool gt_time_filter_resolve(struct gt_time_filter *filter, const struct gt_job *job,
                            struct gt_error *error);

/* Returns the chosen period in the time of a member's trace. */
struct gt_period gt_time_filter_period(const struct gt_time_filter *filter,
                                       const struct gt_member *member);

/* Returns the part of the chosen period that the traces cover, in the time of `reference`. If there
 * is none, it does not end after its start. */
struct gt_period gt_time_filter_shown(const struct gt_time_filter *filter);

/* Whether a time was chosen, and the traces cover some of it. */
bool gt_time_filter_shows_any(const struct gt_time_filter *filter);

/* Converts a period from the time of `reference` to the wall clock. */
struct gt_period gt_time_filter_on_wall(const struct gt_time_filter *filter,
                                        struct gt_period period);

/* Appends the shown period in words: on the wall clock, its length, and its place in the run. */
void gt_time_filter_describe(const struct gt_time_filter *filter, struct gt_builder *out);

/* Appends a clause that says what the traces cover, and why they have no more. */
void gt_time_filter_describe_cover(const struct gt_time_filter *filter, struct gt_builder *out);

/* Says in a note if the traces have lost a part of the period. */
void gt_time_filter_note_losses(const struct gt_time_filter *filter);

#endif
