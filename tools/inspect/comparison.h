/* Runs --diff: pairs each kernel of one side with its namesake of the other, and prints what
 * differs. The two may be far apart in a file, so the code objects wait in a spill until the search
 * has ended. Only kernels that have a partner are disassembled. */
#ifndef GT_TOOLS_INSPECT_COMPARISON_H
#define GT_TOOLS_INSPECT_COMPARISON_H

#include "tools/base/spill.h"
#include "tools/inspect/print_asm.h"

/* The caller sets the fields up to `block`, and zeroes the rest. */
struct gt_comparison {
    struct gt_assembly *assembly;
    struct gt_table *table; /* NULL for text */
    const char *side_names[2];
    bool compares_files; /* the sides are two files, and not two architectures */
    struct gt_block_choice block;

    struct gt_spill spill;
    struct gt_names keys, sources;
    struct gt_compared_code *codes;
    size_t code_count, code_capacity;
    struct gt_namesakes *namesakes; /* one for each of `keys` */
    size_t namesake_capacity;
    size_t shown;
};

/* Keeps a copy of the code object, and of these kernels of it. `side` is 0 or 1. */
void gt_comparison_add(struct gt_comparison *comparison, size_t side, const struct gt_code *code,
                       const struct gt_code_kernel *const *kernels, size_t count);

/* Prints every pair and every kernel without a partner, and frees the comparison. Fails if a side
 * has no kernels although the other has. */
bool gt_comparison_finish(struct gt_comparison *comparison, struct gt_error *error);

#endif
