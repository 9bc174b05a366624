/* An array of any number of equal-sized rows, in bounded memory. Rows are appended, and then read
 * or changed by their index. That is fast near the row that was used last. If the array's spill
 * fails, rows read as zeros. */
#ifndef GT_TOOLS_BASE_SPILL_ARRAY_H
#define GT_TOOLS_BASE_SPILL_ARRAY_H

#include "tools/base/spill.h"

/* The caller sets `row_bytes`, and zeroes the rest. */
struct gt_spill_array {
    size_t row_bytes;
    uint64_t count;
    struct gt_spill spill;
    /* The rows that are at hand. Two blocks let a caller compare distant parts of the array. */
    struct gt_spill_block {
        char *rows;
        uint64_t first, count;
        bool is_changed;
    } blocks[2];
};

/* Puts the block that holds a row in `blocks[0]`. */
void gt_spill_array_load(struct gt_spill_array *array, uint64_t index);

/* Returns a row, which is valid until the next call on the array. */
static inline const void *gt_spill_array_get(struct gt_spill_array *array, uint64_t index) {
    if (index - array->blocks[0].first >= array->blocks[0].count) {
        gt_spill_array_load(array, index);
    }
    return array->blocks[0].rows + (index - array->blocks[0].first) * array->row_bytes;
}

/* The same, for a row that the caller will change. */
static inline void *gt_spill_array_edit(struct gt_spill_array *array, uint64_t index) {
    void *row = (void *)gt_spill_array_get(array, index);
    array->blocks[0].is_changed = true;
    return row;
}

void gt_spill_array_add(struct gt_spill_array *array, const void *row);

void gt_spill_array_free(struct gt_spill_array *array);

#endif
