/* Gets the instructions of a code object's kernels for --asm and --diff, and tells the user what
 * kept it from doing so. */
#ifndef GT_TOOLS_INSPECT_ASSEMBLY_H
#define GT_TOOLS_INSPECT_ASSEMBLY_H

#include <stdio.h>

#include "tools/disasm/disassemble.h"
#include "tools/disasm/source_text.h"
#include "tools/inspect/code.h"

/* The caller sets `file`, and zeroes the rest. */
struct gt_assembly {
    FILE *file; /* the output, which is flushed before a message */
    struct gt_disassemblers disassemblers;
    struct gt_source_files sources;
    struct gt_names failures, notes;
    time_t built; /* when the newest of the inspected files was written */
};

/* Fills `listing` with a function for each of `kernels`. Those that cannot be listed are empty. */
void gt_assembly_list(struct gt_assembly *assembly, const struct gt_code *code,
                      const struct gt_code_kernel *const *kernels, size_t count,
                      struct gt_asm_listing *listing);

/* Reports a failure, unless one with the same cause has been reported. */
void gt_assembly_fail(struct gt_assembly *assembly, const struct gt_code *code, const char *cause);

/* Returns the text of a source line, or "". */
const char *gt_assembly_source_text(struct gt_assembly *assembly,
                                    const struct gt_source_line *source);

/* Prints the notes, and frees everything. Returns false if anything failed. */
bool gt_assembly_finish(struct gt_assembly *assembly);

#endif
