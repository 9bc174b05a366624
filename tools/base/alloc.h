/* Allocation that never returns NULL: when memory runs out, the tool prints an error and exits with
 * status 1. */
#ifndef GT_TOOLS_BASE_ALLOC_H
#define GT_TOOLS_BASE_ALLOC_H

#include <stddef.h>

#include "formats/util/idmap.h"

/* Checks the result of another allocator: returns `memory`, or exits if it is NULL. */
void *gt_allocated(void *memory) __attribute__((returns_nonnull));

/* Returns zeroed memory. */
void *gt_alloc(size_t bytes) __attribute__((returns_nonnull));

/* Grows an array to hold at least `needed` items, and returns it, perhaps moved. The added items
 * are zeroed. `items` may be NULL if `*capacity` is 0. */
void *gt_reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes)
    __attribute__((returns_nonnull));

/* Does what memset(memory, 0, bytes) does, but faster for a struct of a few hundred bytes. GCC
 * would inline such a memset as `rep stos`, which takes longer to start than the C library's memset
 * takes to finish. */
void gt_zero(void *memory, size_t bytes);

/* Returns a NUL-terminated copy of `size` bytes. */
char *gt_copy_text(const char *text, size_t size) __attribute__((returns_nonnull));

void gt_put(struct gt_idmap *map, uint64_t key, void *value);

/* Returns the table's item for `key`, after adding a zeroed one of `bytes` if there is none. The
 * table's owner frees the items. */
void *gt_item_for(struct gt_idmap *items, uint64_t key, size_t bytes)
    __attribute__((returns_nonnull));

/* Iterates over a hash table's values. Start with `*position` at 0. Returns NULL after the last. */
void *gt_next_item(const struct gt_idmap *items, size_t *position);

#endif
