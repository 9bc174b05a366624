/* Wraps gt_outfile so that its temporary file, the draft, is also removed if the tool exits or gets
 * a terminating signal while the file is open. Only one file may be open at a time, and the tool
 * must be single-threaded when it opens and closes that file. */
#ifndef GT_TOOLS_EXPORT_DRAFT_H
#define GT_TOOLS_EXPORT_DRAFT_H

#include "tools/base/outfile.h"

bool gt_draft_open(struct gt_outfile *out, const char *path, struct gt_error *error);

/* Closes the file, moves it to its final path, and restores the signal handlers. */
bool gt_draft_commit(struct gt_outfile *out, struct gt_error *error);
/* Closes and removes the file, and restores the signal handlers. */
void gt_draft_discard(struct gt_outfile *out);

#endif
