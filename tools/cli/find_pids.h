/* Finds the traces that running processes are writing, from their open files in /proc. */
#ifndef GT_TOOLS_CLI_FIND_PIDS_H
#define GT_TOOLS_CLI_FIND_PIDS_H

#include <sys/types.h>

#include "tools/base/error.h"
#include "tools/base/names.h"

/* Returns the pid that `text` spells, or 0 if it is not a positive decimal number of that size. */
pid_t gt_parse_pid(const char *text);

/* Adds the traces that the process and its descendants are writing, so the pid may be that of
 * torchrun or gtrace record. A process in a container gives paths under /proc/PID/root. If there
 * are no traces, it fails with a message that says why. */
bool gt_find_pid_traces(struct gt_names *paths, pid_t pid, struct gt_error *error);

/* Returns whether the process or a descendant has loaded libgtrace.so. It may have no trace yet. */
bool gt_pid_is_traced(pid_t pid);

/* Adds the traces of every process whose open files this user may see. */
void gt_find_running_traces(struct gt_names *paths);

#endif
