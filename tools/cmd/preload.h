/* Finds the library and puts it in LD_PRELOAD. */
#ifndef GT_TOOLS_CMD_PRELOAD_H
#define GT_TOOLS_CMD_PRELOAD_H

#include "tools/cmd/program.h"
#include "tools/cmd/scratch.h"

bool gt_preload_set(const struct gt_program *program, const struct gt_scratch *scratch,
                    struct gt_error *error);

/* The new value, which the caller frees: AddressSanitizer, which refuses any place but the first;
 * then `library`; then the rest of `existing`. `asan` is used only if `existing` has none. */
char *gt_preload_list(const char *existing, const char *asan, const char *library);

#endif
