/* Runs `gtrace inspect`: searches files, and prints their kernels as it finds them. Notes go to
 * stderr. */
#ifndef GT_TOOLS_INSPECT_INSPECTION_H
#define GT_TOOLS_INSPECT_INSPECTION_H

#include "tools/inspect/extract.h"
#include "tools/inspect/fit.h"
#include "tools/inspect/wanted.h"
#include "tools/table/table.h"

struct gt_inspection {
    FILE *file;
    struct gt_style style; /* a NULL format selects plain text */
    struct gt_wanted wanted;
    struct gt_block_choice block;
    struct gt_extraction extraction; /* a NULL directory turns extraction off */
    bool explains, shows_asm;
    /* Compare two architectures if `wanted` has two, and otherwise the two files. */
    bool compares;
    uint64_t most_code_bytes; /* the limit on the size of one code object; must be below 2 GiB */
};

/* Prints the kernels of the files at `paths`, as far as they can be read. Afterwards, fails if any
 * part could not be read, or if no code matched the request. */
bool gt_inspect(struct gt_inspection *inspection, char *const *paths, size_t count,
                struct gt_error *error);

#endif
