/* Runs a program with the library preloaded. */
#ifndef GT_TOOLS_LAUNCHER_TRACED_H
#define GT_TOOLS_LAUNCHER_TRACED_H

#include "tools/cli/command.h"
#include "tools/launcher/program.h"
#include "tools/launcher/record_options.h"
#include "tools/launcher/runlog.h"

/* Returns once it has ended, with what became of its processes in `log`. */
bool gt_run_traced(const struct gt_record_options *recording, char **arguments,
                   const struct gt_program *program, struct gt_runlog *log,
                   struct gt_exit *program_exit, struct gt_error *error);

#endif
