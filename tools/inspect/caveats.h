/* The notes that tell the user why a kernel's figure is unknown or incomplete. */
#ifndef GT_TOOLS_INSPECT_CAVEATS_H
#define GT_TOOLS_INSPECT_CAVEATS_H

#include "tools/base/builder.h"
#include "tools/inspect/code.h"

/* Returns the note that applies to all the kernels of a code object, or NULL. */
const char *gt_code_caveat(const struct gt_code *code);

/* Appends the notes about one kernel to `out`, separated from any earlier text by semicolons. */
void gt_add_kernel_caveats(struct gt_builder *out, const struct gt_code *code,
                           const struct gt_code_kernel *kernel);

/* Returns whether the code object's kernels have figures, rather than only names. */
bool gt_code_has_figures(const struct gt_code *code);

#endif
