/*
 * The interface of a gtrace command. To add one, define a gt_command in a file of tools/cmd/,
 * declare it below, and add it to `commands` in tools/main.c.
 */
#ifndef GT_TOOLS_CLI_COMMAND_H
#define GT_TOOLS_CLI_COMMAND_H

#include "tools/base/error.h"

/*
 * The exit status or signal that main must end with, usually that of the traced program. A zeroed
 * structure means success.
 */
struct gt_exit {
    int status, signal;
};

struct gt_command {
    const char *name, *summary;
    /*
     * `arguments` are those after the command's name, and end with NULL. On failure, sets `error`
     * and returns false; main prints the message.
     */
    bool (*run)(char **arguments, struct gt_exit *program_exit, struct gt_error *error);
};

extern const struct gt_command gt_record_command, gt_profile_command, gt_stats_command,
    gt_analyze_command, gt_diff_command, gt_export_command, gt_inspect_command, gt_metrics_command,
    gt_dump_command;

#endif
