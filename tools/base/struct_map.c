#include "tools/base/struct_map.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

void *gt_struct_map_find_or_add(struct gt_struct_map *map, const void *key) {
    uint64_t hash = 0;
    for (size_t at = 0; at < map->key_bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = gt_hash_mix(hash, word);
    }
    void *item;
    for (; (item = gt_idmap_get(&map->by_hash, hash)); hash++) {
        if (memcmp(item, key, map->key_bytes) == 0) {
            return item;
        }
    }
    item = memcpy(gt_alloc(map->item_bytes), key, map->key_bytes);
    gt_put(&map->by_hash, hash, item);
    map->items = gt_reserve(map->items, &map->capacity, map->count + 1, sizeof item);
    return map->items[map->count++] = item;
}

void gt_struct_map_sort(struct gt_struct_map *map, int (*compare)(const void *, const void *)) {
    if (map->count) {
        qsort(map->items, map->count, sizeof *map->items, compare);
    }
}

void gt_struct_map_free(struct gt_struct_map *map) {
    gt_idmap_clear(&map->by_hash, free);
    free(map->items);
}
