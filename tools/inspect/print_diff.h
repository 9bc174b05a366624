/* Prints what --diff has found. */
#ifndef GT_TOOLS_INSPECT_PRINT_DIFF_H
#define GT_TOOLS_INSPECT_PRINT_DIFF_H

#include "tools/disasm/difference.h"
#include "tools/inspect/print_asm.h"

void gt_print_difference(struct gt_asm_printer *printer, const struct gt_inspected sides[2],
                         const struct gt_function_listing *const functions[2],
                         const struct gt_difference *difference);

/* Prints a kernel that only one side has. `table` is NULL for text. */
void gt_print_unpaired(FILE *file, struct gt_table *table, const struct gt_inspected *inspected);

#endif
