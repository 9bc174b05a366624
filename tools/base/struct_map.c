#include "tools/base/struct_map.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

void *gt_struct_map_find(struct gt_struct_map *keyed, const void *key) {
    uint64_t hash = 0;
    for (size_t at = 0; at < keyed->key_bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = gt_hash_mix(hash, word);
    }
    void *item;
    for (; (item = gt_idmap_get(&keyed->by_hash, hash)); hash++) {
        if (memcmp(item, key, keyed->key_bytes) == 0) {
            return item;
        }
    }
    item = memcpy(gt_alloc(keyed->item_bytes), key, keyed->key_bytes);
    gt_put(&keyed->by_hash, hash, item);
    keyed->items = gt_reserve(keyed->items, &keyed->capacity, keyed->count + 1, sizeof item);
    return keyed->items[keyed->count++] = item;
}

void gt_struct_map_sort(struct gt_struct_map *keyed, int (*compare)(const void *, const void *)) {
    if (keyed->count) {
        qsort(keyed->items, keyed->count, sizeof *keyed->items, compare);
    }
}

void gt_struct_map_free(struct gt_struct_map *keyed) {
    gt_idmap_clear(&keyed->by_hash, free);
    free(keyed->items);
}
