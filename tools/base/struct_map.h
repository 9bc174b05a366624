/* A hash table of items whose key is a struct. The key must be the item's first member, named
 * `key`, and consist of 64-bit words. */
#ifndef GT_TOOLS_BASE_STRUCT_MAP_H
#define GT_TOOLS_BASE_STRUCT_MAP_H

#include "formats/util/idmap.h"

struct gt_struct_map {
    size_t key_bytes, item_bytes;
    void **items; /* in the order in which they were added, unless sorted */
    size_t count, capacity;
    struct gt_idmap by_hash;
};

#define GT_STRUCT_MAP(Item) \
    { .key_bytes = sizeof((Item *)0)->key, .item_bytes = sizeof(Item) }

/* Returns the item with this key. If there is none, adds one that is zeroed except for its key.
 * Items never move in memory. */
void *gt_struct_map_find_or_add(struct gt_struct_map *map, const void *key)
    __attribute__((returns_nonnull));

/* Sorts `items`. As with qsort, `compare` gets pointers to two elements, which are themselves
 * pointers to items. */
void gt_struct_map_sort(struct gt_struct_map *map, int (*compare)(const void *, const void *));

void gt_struct_map_free(struct gt_struct_map *map);

#endif
