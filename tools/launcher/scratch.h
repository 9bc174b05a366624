/* A private directory that lasts for one run of `gtrace record`. */
#ifndef GT_TOOLS_LAUNCHER_SCRATCH_H
#define GT_TOOLS_LAUNCHER_SCRATCH_H

#include <limits.h>

#include "tools/base/error.h"

/* LD_PRELOAD has no quoting: it is split at the first two, and the third begins a variable. */
#define GT_UNPRELOADABLE " :$"

/* The paths are absolute, and have none of GT_UNPRELOADABLE. */
struct gt_scratch {
    char directory[PATH_MAX - 32];
    char log[PATH_MAX];  /* exists, and is empty */
    char link[PATH_MAX]; /* free for a link to the library's directory */
};

bool gt_scratch_create(struct gt_scratch *scratch, struct gt_error *error);
void gt_scratch_remove(const struct gt_scratch *scratch);

#endif
