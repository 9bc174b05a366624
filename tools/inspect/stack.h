/* Detects whether a cubin's kernel may need more stack than the file states. ptxas records
 * recursion only in debug builds, so in other builds it has to be inferred from the
 * instructions. */
#ifndef GT_TOOLS_INSPECT_STACK_H
#define GT_TOOLS_INSPECT_STACK_H

#include "tools/inspect/code.h"

/* Sets kernel->has_unbounded_stack if the kernel may need more stack than the file states. The
 * first `own_bytes` of `text` are the kernel itself, and the rest are the functions that it
 * calls. */
void gt_stack_resolve(struct gt_bytes text, uint64_t own_bytes, uint32_t sm,
                      struct gt_code_kernel *kernel);

#endif
