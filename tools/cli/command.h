/*
 * The interface of a gtrace command. To add one, define a gt_command in a file of tools/cmd/,
 * declare it below, and add it to `commands` in tools/main.c.
 */
#ifndef GT_TOOLS_CLI_COMMAND_H
#define GT_TOOLS_CLI_COMMAND_H

#include <errno.h>
#include <string.h>

#include "tools/base/error.h"

/*
 * The exit status or signal that main must end with, usually that of the traced program. A zeroed
 * structure means success.
 */
struct gt_exit {
    int status, signal;
};

struct gt_command {
    const char *name;
    const char *summary; /* NULL for a command that stands in for the program of that name */
    /*
     * `arguments` are those after the command's name, and end with NULL. On failure, sets `error`
     * and returns false; main prints the message.
     */
    bool (*run)(char **arguments, struct gt_exit *program_exit, struct gt_error *error);
};

extern const struct gt_command gt_record_command, gt_profile_command, gt_stats_command,
    gt_analyze_command, gt_diff_command, gt_export_command, gt_inspect_command, gt_metrics_command,
    gt_top_command, gt_control_command, gt_dump_command, gt_save_command, gt_launch_command,
    gt_start_command, gt_stop_command, gt_cancel_command, gt_shutdown_command, gt_sessions_command,
    gt_nvprof_command, gt_rocprofv3_command;

/* Tells whether gtrace was started under this name, as through a link. */
static inline bool gt_called_as(const char *name) {
    return strcmp(program_invocation_short_name, name) == 0;
}

#endif
