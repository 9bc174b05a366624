/* Finds the disassemblers that are installed, the user's own choice first. */
#ifndef GT_TOOLS_DISASM_INSTALLED_H
#define GT_TOOLS_DISASM_INSTALLED_H

#include "tools/base/names.h"

/* Each adds the path of every copy that it finds. */
void gt_find_nvdisasm(struct gt_names *paths);
void gt_find_llvm_objdump(struct gt_names *paths);

#endif
