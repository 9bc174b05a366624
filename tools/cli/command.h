/* A command is one file here and one row in main.c. */
#ifndef GT_TOOLS_CLI_COMMAND_H
#define GT_TOOLS_CLI_COMMAND_H

#include "tools/base/error.h"

/* How a program that a command ran came to its end, for main to pass on. All zeros is success. */
struct gt_exit {
    int status, signal;
};

struct gt_command {
    const char *name, *summary;
    /* `arguments` follow the command's name and end with NULL. */
    bool (*run)(char **arguments, struct gt_exit *program_exit, struct gt_error *error);
};

extern const struct gt_command gt_record_command, gt_profile_command, gt_stats_command,
    gt_analyze_command, gt_diff_command, gt_export_command, gt_inspect_command, gt_metrics_command,
    gt_dump_command;

#endif
