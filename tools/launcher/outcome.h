/* What `gtrace record` says once the program has ended. */
#ifndef GT_TOOLS_LAUNCHER_OUTCOME_H
#define GT_TOOLS_LAUNCHER_OUTCOME_H

#include "tools/launcher/program.h"
#include "tools/launcher/runlog.h"

/* Says what went wrong, and why nothing was traced if that is so. */
void gt_outcome_explain(const struct gt_runlog *log, const char *name,
                        const struct gt_program *program);

/* Names the traces and the `next` command, unless GTRACE_QUIET is on or this is a rank above 0. */
void gt_outcome_announce(const struct gt_names *traces, const char *next);

#endif
