/*
 * An output file that appears complete or not at all. It has no name while it is written, so an
 * interrupt or a kill leaves nothing. It never replaces a trace, or a file that the command reads.
 */
#ifndef GT_TOOLS_BASE_OUTFILE_H
#define GT_TOOLS_BASE_OUTFILE_H

#include <stdio.h>

#include "tools/base/error.h"

struct gt_outfile {
    FILE *file;
    const char *path;
    bool must_be_new; /* set it after opening: the commit then fails if the name is taken */
};

/* Declares that the command reads the file at `path`, if there is one. From then on no output may
 * replace that file. */
void gt_outfile_protect(const char *path);

/* Checks that `path` may be written, so that a command can fail before it does its work. Fails if
 * `path` exists, unless it is a regular file and `replace` is set. */
bool gt_outfile_check(const char *path, bool replace, struct gt_error *error);

/* Creates the file, on the file system of `path`. `path` must outlive `out`. */
bool gt_outfile_open(struct gt_outfile *out, const char *path, struct gt_error *error);

/* Does the same for a trace, without the checks of its name. */
bool gt_outfile_open_trace(struct gt_outfile *out, const char *path, struct gt_error *error);

/* Fails if a write has failed, so that a command can find that out before it commits any file. */
bool gt_outfile_flush(struct gt_outfile *out, struct gt_error *error);

/* Gives the file its name and closes it. On failure, an earlier file of that name stays. */
bool gt_outfile_commit(struct gt_outfile *out, struct gt_error *error);

void gt_outfile_discard(struct gt_outfile *out);

/* Returns a descriptor for another nameless file on the file system of `path`, or -1 with the cause
 * in errno. */
int gt_outfile_scratch(const char *path);

/* Copies all of the file `fd` to `to`. Returns 0, or the errno of the failure. */
int gt_outfile_copy(int fd, FILE *to);

#endif
