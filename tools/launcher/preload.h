/* Finds libgtrace.so, beside the gtrace executable or in ../lib, and adds it to LD_PRELOAD. */
#ifndef GT_TOOLS_LAUNCHER_PRELOAD_H
#define GT_TOOLS_LAUNCHER_PRELOAD_H

#include "tools/launcher/program.h"
#include "tools/launcher/scratch.h"

bool gt_preload_set(const struct gt_program *program, const struct gt_scratch *scratch,
                    struct gt_error *error);

#endif
