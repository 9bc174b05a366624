/* The readers for each kind of code object. A reader adds the kernels that it finds in code->bytes,
 * and sets code->arch if that is still empty. After a failure, the kernels that were added are
 * valid, but others may be missing. */
#ifndef GT_TOOLS_INSPECT_READERS_H
#define GT_TOOLS_INSPECT_READERS_H

#include "tools/base/error.h"
#include "tools/inspect/code.h"

bool gt_cubin_read(struct gt_code *code, struct gt_error *error);
bool gt_ptx_read(struct gt_code *code, struct gt_error *error);
bool gt_hsaco_read(struct gt_code *code, struct gt_error *error);

/* Returns whether a file is PTX. `head` need only hold the start of the file. */
bool gt_is_ptx(struct gt_bytes head);

#endif
