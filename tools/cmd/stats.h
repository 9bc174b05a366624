/* What the parts of `gtrace stats` share, with each other and with nsys's rules. */
#ifndef GT_TOOLS_CMD_STATS_H
#define GT_TOOLS_CMD_STATS_H

#include "tools/cli/inputs.h"
#include "tools/cli/options.h"
#include "tools/report/run.h"

struct gt_nvprof_choices {
    bool gpu_trace, api_trace, summary, gpu_summary, api_summary, per_gpu;
    const char *unit, *log_file, *demangling;
};

struct gt_stats_choices {
    const char *command;
    struct gt_string_list operands;
    struct gt_inputs inputs;
    struct gt_run_options run;
    bool csv, quiet;

    /* nsys's */
    struct gt_string_list reports, formats, outputs;
    const char *time_unit;
    bool force;
    const struct gt_report *const *rules; /* which -r names in place of reports; or NULL */

    struct gt_nvprof_choices nvprof;
};

void gt_stats_choices_free(struct gt_stats_choices *choices);

/* Fills `inputs`, with at least one. Bad usage is to be found first. */
bool gt_stats_find_traces(struct gt_stats_choices *choices, struct gt_error *error);

bool gt_stats_as_nsys(struct gt_stats_choices *choices, struct gt_error *error);
bool gt_stats_as_nvprof(struct gt_stats_choices *choices, struct gt_error *error);

/* One of nvprof's own options that was given, or NULL. */
const char *gt_stats_nvprof_option(const struct gt_stats_choices *choices);

void gt_stats_help(void);

/* Each takes a name, ALL, or an empty text for a list. */
bool gt_stats_help_reports(const char *name, struct gt_error *error);
bool gt_stats_help_formats(const char *name, struct gt_error *error);

#endif
