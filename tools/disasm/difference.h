/* Compares two listings of a function, apart from their addresses and padding. The diff program
 * lines them up. */
#ifndef GT_TOOLS_DISASM_DIFFERENCE_H
#define GT_TOOLS_DISASM_DIFFERENCE_H

#include "tools/base/error.h"
#include "tools/disasm/listing.h"

/* Each array has an item for each side. The instructions that have not changed pair up in order. */
struct gt_difference {
    size_t counts[2]; /* of the instructions before the padding */
    bool *is_changed[2];
    size_t changed_counts[2];
};

/* Free the difference even after a failure. */
bool gt_difference_find(const struct gt_function_listing *const functions[2],
                        struct gt_difference *difference, struct gt_error *error);
void gt_difference_free(struct gt_difference *difference);

#endif
