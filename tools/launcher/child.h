/*
 * Runs the traced program as a child process, as transparently as possible. Signals sent to gtrace
 * are forwarded to the program, and gtrace ends with the program's exit status or signal.
 */
#ifndef GT_TOOLS_LAUNCHER_CHILD_H
#define GT_TOOLS_LAUNCHER_CHILD_H

#include <signal.h>
#include <sys/types.h>

#include "tools/cli/command.h"

struct gt_child {
    pid_t pid;
    sigset_t held, inherited_mask;
};

/*
 * Blocks signals until gt_child_release_signals, so that none can kill gtrace before the caller has
 * cleaned up.
 */
void gt_child_hold_signals(struct gt_child *child);
void gt_child_release_signals(const struct gt_child *child);

/*
 * Starts the program, and forwards the blocked signals to it until it ends. If it cannot be
 * started, returns false, and sets `program_exit` to the status that a shell would give (126 or
 * 127).
 */
bool gt_child_run(struct gt_child *child, char **arguments, struct gt_exit *program_exit,
                  struct gt_error *error);

/*
 * Kills gtrace with the signal that killed the program, but without a core dump. Returns only if
 * gtrace is a container's PID 1, which cannot be killed by its own signals.
 */
void gt_child_die_by_signal(int signal_number);

#endif
