/* A private temporary directory that exists while the traced program runs. */
#ifndef GT_TOOLS_LAUNCHER_SCRATCH_H
#define GT_TOOLS_LAUNCHER_SCRATCH_H

#include <limits.h>

#include "tools/base/error.h"

/*
 * Characters that a path in LD_PRELOAD cannot contain, since there is no quoting. The loader splits
 * the list at spaces and colons, and expands tokens that start with '$'.
 */
#define GT_UNPRELOADABLE " :$"

/* All three paths are absolute, and contain no character of GT_UNPRELOADABLE. */
struct gt_scratch {
    char directory[PATH_MAX - 32];
    char log[PATH_MAX];  /* the run log (runlog.h), created empty */
    char link[PATH_MAX]; /* not created; reserved for a symlink to the library's directory */
};

bool gt_scratch_create(struct gt_scratch *scratch, struct gt_error *error);
void gt_scratch_remove(const struct gt_scratch *scratch);

#endif
