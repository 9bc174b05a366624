/* Reads the MessagePack note in which an AMD code object describes its kernels. */
#ifndef GT_TOOLS_INSPECT_METADATA_H
#define GT_TOOLS_INSPECT_METADATA_H

#include "tools/base/error.h"
#include "tools/inspect/code.h"

/* Adds the note's kernels to `code`, and sets code->arch if that is still empty. */
bool gt_metadata_read(struct gt_bytes note, struct gt_code *code, struct gt_error *error);

/* Sets code->arch, if it is still empty, from a target such as amdgcn-amd-amdhsa--gfx90a:xnack-. */
void gt_code_take_target(struct gt_code *code, const char *target, size_t size);

#endif
