/* Prints the output of `gtrace inspect` in either of its forms: text in the compilers' own words,
 * or a single table for other programs to read. */
#ifndef GT_TOOLS_INSPECT_PRINT_H
#define GT_TOOLS_INSPECT_PRINT_H

#include "tools/inspect/fit.h"
#include "tools/table/table.h"

struct gt_inspected {
    const struct gt_code *code;
    const struct gt_code_kernel *kernel;
    const char *name; /* demangled */
    struct gt_fit fit;
};

void gt_print_code_heading(FILE *file, const struct gt_code *code);
void gt_print_kernel(FILE *file, const struct gt_inspected *inspected);

void gt_kernel_rows_begin(struct gt_table *table);
void gt_kernel_rows_add(struct gt_table *table, const struct gt_inspected *inspected);

/* Fills the five cells that say which kernel a row is about. */
void gt_kernel_cells_add(struct gt_table *table, const struct gt_inspected *inspected);

/* Prints what NVIDIA's figures mean, for --explain. */
void gt_print_nvidia_terms(FILE *file);

/* Prints what AMD's figures mean, for --explain. */
void gt_print_amd_terms(FILE *file);

#endif
