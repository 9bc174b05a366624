/* The options of `gtrace record`: checked here, then handed to the library as variables. */
#ifndef GT_TOOLS_LAUNCHER_RECORD_OPTIONS_H
#define GT_TOOLS_LAUNCHER_RECORD_OPTIONS_H

#include "tools/cli/unsupported.h"

/* NULL where an option was not given, which leaves its variable as inherited. */
struct gt_record_options {
    const char *output, *max_size, *timing, *graph_trace, *backtrace;
    const char *delay, *duration, *capture_range, *capture_range_end, *nvtx_capture;
    bool force, quiet, traces_forks; /* these start as their variables say */
    struct gt_string_list apis, variables;
};

struct gt_record_options gt_record_options_inherit(void);
bool gt_record_options_check(const struct gt_record_options *recording,
                             struct gt_unsupported *unsupported, struct gt_error *error);
bool gt_record_options_export(const struct gt_record_options *recording, const char *log_path,
                              const char *directory, struct gt_error *error);
void gt_record_options_free(struct gt_record_options *recording);

#endif
