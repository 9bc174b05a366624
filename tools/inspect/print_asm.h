/* Prints instructions with their source lines, as text or as the rows of a table. */
#ifndef GT_TOOLS_INSPECT_PRINT_ASM_H
#define GT_TOOLS_INSPECT_PRINT_ASM_H

#include "tools/inspect/assembly.h"
#include "tools/inspect/print.h"

/* What --diff says of an instruction, or of a whole kernel. */
enum gt_change {
    GT_NOT_COMPARED,
    GT_REMOVED,
    GT_ADDED,
    GT_IDENTICAL,
    GT_UNPAIRED,
};

/* The caller sets `assembly` and `table`, and zeroes the rest before each kernel. */
struct gt_asm_printer {
    struct gt_assembly *assembly;
    struct gt_table *table; /* NULL for text */
    /* What the headings that were printed last have named. */
    const struct gt_source_line *source;
    const char *subroutine;
};

void gt_instruction_rows_begin(struct gt_table *table, bool compares);

void gt_print_instruction(struct gt_asm_printer *printer, const struct gt_inspected *inspected,
                          const struct gt_instruction *instruction, enum gt_change change);

/* Adds a row that stands for the whole kernel, and has no instruction. */
void gt_verdict_row_add(struct gt_table *table, const struct gt_inspected *inspected,
                        enum gt_change change);

#endif
