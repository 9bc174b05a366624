/* Lists the statements of PTX kernels, which need no disassembler. */
#ifndef GT_TOOLS_INSPECT_PTX_LISTING_H
#define GT_TOOLS_INSPECT_PTX_LISTING_H

#include "tools/disasm/listing.h"
#include "tools/inspect/code.h"

/* Fills each function of `listing` from the kernel with the same index. */
void gt_ptx_list(const struct gt_code *code, const struct gt_code_kernel *const *kernels,
                 struct gt_asm_listing *listing);

#endif
