/* Allocation that cannot fail: out of memory, the tool says so and exits with status 1. */
#ifndef GT_TOOLS_BASE_ALLOC_H
#define GT_TOOLS_BASE_ALLOC_H

#include <stddef.h>

#include "formats/util/idmap.h"

/* For what another function allocated, or failed to. */
void *gt_allocated(void *memory) __attribute__((returns_nonnull));

/* Zeroed. */
void *gt_alloc(size_t bytes) __attribute__((returns_nonnull));

/* Returns `items` with room for `needed` of them; the new room is zeroed. */
void *gt_reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes)
    __attribute__((returns_nonnull));

/* For a structure of a few hundred bytes on a hot path. GCC would clear it with `rep stos`, which
 * takes longer to start than the C library's memset takes to finish. */
void gt_zero(void *memory, size_t bytes);

/* A terminated copy of `size` bytes. */
char *gt_copy_text(const char *text, size_t size) __attribute__((returns_nonnull));

void gt_put(struct gt_idmap *map, uint64_t key, void *value);

/* The item with that key. A new one is zeroed, and the table's owner frees it. */
void *gt_item_for(struct gt_idmap *items, uint64_t key, size_t bytes)
    __attribute__((returns_nonnull));

/* Steps through a table's values. Start `*position` at 0; NULL follows the last. */
void *gt_next_item(const struct gt_idmap *items, size_t *position);

#endif
