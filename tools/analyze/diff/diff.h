/* The comparison behind `gtrace diff`: two jobs' steps, and their kernels, memory operations and
 * calls, matched by name. diff.c reads the jobs, print.c prints the result, and gate.c judges it.
 */
#ifndef GT_TOOLS_ANALYZE_DIFF_DIFF_H
#define GT_TOOLS_ANALYZE_DIFF_DIFF_H

#include "tools/analyze/diff/options.h"
#include "tools/query/notes.h"
#include "tools/table/table.h"

struct gt_diff *gt_diff_new(struct gt_diff_options options);
void gt_diff_free(struct gt_diff *diff);

/* What one side consists of. */
struct gt_diff_input {
    struct gt_job *job;
    struct gt_filter *filter; /* it has begun the job */
    int64_t earlier_ns;       /* if not 0, the side is this much time before the filter's period */
};

/* Reads one side's traces: first GT_BEFORE, and then GT_AFTER. The job's paths must outlive
 * `notes`, which may be NULL. */
bool gt_diff_read(struct gt_diff *diff, enum gt_side side, const struct gt_diff_input *input,
                  struct gt_notes *notes, struct gt_error *error);

/* The functions below need both sides to have been read. */

/* Returns why the runs' steps do not compare, or NULL if they do or were not wanted. */
const char *gt_diff_step_problem(const struct gt_diff *diff);

/* Prints the comparison, and notes on its steps. Fails only if the spill file has failed. */
bool gt_diff_print(struct gt_diff *diff, struct gt_table *table, struct gt_error *error);

/* The limits of the gates, as fractions of the earlier time. NAN turns a gate off. */
struct gt_gates {
    double work; /* --fail-above */
    double step; /* --fail-step-above */
};

/* Sets `*has_regressed`, and prints a note on stderr for each regression: a time that grew by more
 * than its limit and more than the noise. Fails if none shows but the traces lack something in
 * which one could hide. Call this after gt_diff_print. */
bool gt_diff_judge(const struct gt_diff *diff, struct gt_gates gates, bool *has_regressed,
                   struct gt_error *error);

#endif
