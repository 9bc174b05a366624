/* Items that are found by their first member, `key`: a structure of 64-bit words. */
#ifndef GT_TOOLS_BASE_STRUCT_MAP_H
#define GT_TOOLS_BASE_STRUCT_MAP_H

#include "formats/util/idmap.h"

struct gt_struct_map {
    size_t key_bytes, item_bytes;
    void **items; /* in the order of their arrival */
    size_t count, capacity;
    struct gt_idmap by_hash;
};

#define GT_STRUCT_MAP(Item) \
    { .key_bytes = sizeof((Item *)0)->key, .item_bytes = sizeof(Item) }

/* A new item is zeroed but for its key. Items never move. */
void *gt_struct_map_find(struct gt_struct_map *keyed, const void *key)
    __attribute__((returns_nonnull));

/* `compare` gets pointers to two of `items`. */
void gt_struct_map_sort(struct gt_struct_map *keyed, int (*compare)(const void *, const void *));

void gt_struct_map_free(struct gt_struct_map *keyed);

#endif
