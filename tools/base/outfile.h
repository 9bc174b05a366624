/* An output file that appears complete or not at all: it is written under a temporary name, and
 * then renamed. */
#ifndef GT_TOOLS_BASE_OUTFILE_H
#define GT_TOOLS_BASE_OUTFILE_H

#include <stdio.h>

#include "tools/base/builder.h"
#include "tools/base/error.h"
#include "tools/base/names.h"

struct gt_outfile {
    FILE *file;
    const char *path;
    struct gt_builder draft; /* the temporary path */
};

/* Checks that `path` may be written, so that a command can fail before it does its work. Fails if
 * `path` exists, unless it is a regular file and `replace` is set. */
bool gt_outfile_check(const char *path, bool replace, struct gt_error *error);

/* Fails if `path` is the same file as one of the `traces` that are being read. */
bool gt_outfile_check_apart(const struct gt_names *traces, const char *path,
                            struct gt_error *error);

/* Creates the temporary file, in the directory of `path`. `path` must outlive `out`. */
bool gt_outfile_open(struct gt_outfile *out, const char *path, struct gt_error *error);

/* Closes the file, renames it to `path`, and frees `out`'s memory. On failure, removes the file. */
bool gt_outfile_commit(struct gt_outfile *out, struct gt_error *error);

/* Closes and removes the temporary file, and frees `out`'s memory. */
void gt_outfile_discard(struct gt_outfile *out);

#endif
