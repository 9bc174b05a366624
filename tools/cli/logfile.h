/* Where --log-file sends a command's output. As nvprof and ncu do, it replaces an earlier log. */
#ifndef GT_TOOLS_CLI_LOGFILE_H
#define GT_TOOLS_CLI_LOGFILE_H

#include <limits.h>

#include "tools/base/outfile.h"

struct gt_logfile {
    FILE *file;          /* stdout, stderr, or NULL until a file of its own is open */
    char path[PATH_MAX]; /* of that one; otherwise empty */
    struct gt_outfile out;
};

/* `pattern` is as a trace's name, or names a standard stream. NULL is stdout. */
bool gt_logfile_choose(struct gt_logfile *log, const char *pattern, struct gt_error *error);

/* `traces` are those that are being read. */
bool gt_logfile_open(struct gt_logfile *log, const struct gt_names *traces, struct gt_error *error);

/* Keeps what was written only if `ok`. Returns whether it did. */
bool gt_logfile_close(struct gt_logfile *log, bool ok, struct gt_error *error);

#endif
