/* The options of `gtrace record`: checked here, then handed to the library as variables. */
#ifndef GT_TOOLS_CMD_RECORDING_H
#define GT_TOOLS_CMD_RECORDING_H

#include "tools/cmd/options.h"

/* NULL where an option was not given, which leaves its variable as inherited. */
struct gt_recording {
    const char *output, *max_size, *timing, *graph_trace;
    bool force, quiet; /* these two start as their variables say */
    struct gt_words apis;
};

struct gt_recording gt_recording_inherit(void);
bool gt_recording_check(const struct gt_recording *recording, struct gt_error *error);
bool gt_recording_export(const struct gt_recording *recording, const char *log_path,
                         const char *directory, struct gt_error *error);

#endif
