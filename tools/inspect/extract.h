/* Writes code objects to files of their own. */
#ifndef GT_TOOLS_INSPECT_EXTRACT_H
#define GT_TOOLS_INSPECT_EXTRACT_H

#include <stdio.h>

#include "tools/base/error.h"
#include "tools/base/names.h"
#include "tools/inspect/code.h"

/* The caller sets `directory` and `replaces`, and zeroes the rest. */
struct gt_extraction {
    const char *directory; /* created when the first file is written */
    bool replaces;         /* existing files may be overwritten */
    struct gt_names written;
};

/* Writes one code object to a file, whose name is based on `source`, the path of the inspected
 * file. Then prints to `commands` a shell command with which the user can read the code's
 * instructions. */
bool gt_extract(struct gt_extraction *extraction, const char *source, const struct gt_code *code,
                FILE *commands, struct gt_error *error);

void gt_extraction_free(struct gt_extraction *extraction);

#endif
