/* Runs a program so that whoever started gtrace can treat gtrace as that program. */
#ifndef GT_TOOLS_LAUNCHER_CHILD_H
#define GT_TOOLS_LAUNCHER_CHILD_H

#include <signal.h>
#include <sys/types.h>

#include "tools/cli/command.h"

struct gt_child {
    pid_t pid;
    sigset_t held, inherited_mask;
};

/* From here to gt_child_release_signals, signals wait their turn, so that the caller can clean up
 * whatever arrives. */
void gt_child_hold_signals(struct gt_child *child);
void gt_child_release_signals(const struct gt_child *child);

/* Forwards the held signals until the program ends. If it cannot be started, returns false with a
 * shell's status for that in `program_exit`. */
bool gt_child_run(struct gt_child *child, char **arguments, struct gt_exit *program_exit,
                  struct gt_error *error);

/* Ends this process by the signal, with no core dump of its own. Returns only in a container's
 * first process, which cannot signal itself. */
void gt_child_die_alike(int signal_number);

#endif
