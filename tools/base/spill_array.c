#include "tools/base/spill_array.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

enum {
    BLOCK_ROWS = 512,
    MEMORY_BYTES = 8 << 20,
};

void gt_spill_array_load(struct gt_spill_array *array, uint64_t index) {
    struct gt_spill_block *block = &array->blocks[0];
    struct gt_spill_block older = array->blocks[1];
    size_t bytes = BLOCK_ROWS * array->row_bytes;
    array->blocks[1] = *block;
    *block = older;
    if (index - block->first < block->count) {
        return;
    }
    if (block->is_changed) {
        gt_spill_rewrite(&array->spill, block->first * array->row_bytes, block->rows, bytes);
    }
    *block = (struct gt_spill_block){.rows = block->rows ? block->rows : gt_alloc(bytes),
                                     .first = index - index % BLOCK_ROWS,
                                     .count = BLOCK_ROWS};
    uint64_t offset = block->first * array->row_bytes;
    array->spill.memory_bytes = MEMORY_BYTES;
    if (offset >= array->spill.size) {
        gt_spill_append(&array->spill, memset(block->rows, 0, bytes), bytes);
    } else if (!gt_spill_read(&array->spill, offset, block->rows, bytes)) {
        memset(block->rows, 0, bytes);
    }
}

void gt_spill_array_add(struct gt_spill_array *array, const void *row) {
    memcpy(gt_spill_array_edit(array, array->count++), row, array->row_bytes);
}

void gt_spill_array_free(struct gt_spill_array *array) {
    free(array->blocks[0].rows);
    free(array->blocks[1].rows);
    gt_spill_free(&array->spill);
    *array = (struct gt_spill_array){.row_bytes = array->row_bytes};
}
