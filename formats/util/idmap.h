/* A hash table from the trace's ids, handles and addresses to pointers. Not thread-safe. */
#ifndef GT_FORMATS_UTIL_IDMAP_H
#define GT_FORMATS_UTIL_IDMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gt_idmap_slot {
    uint64_t key;
    void *value; /* NULL in an empty slot */
};

/* All zeros is an empty table. To visit it, walk `slots` up to `capacity`. */
struct gt_idmap {
    struct gt_idmap_slot *slots;
    size_t capacity, count;
};

void *gt_idmap_get(const struct gt_idmap *map, uint64_t key);

/* Adds or replaces. `value` must not be NULL. Returns false when out of memory. */
bool gt_idmap_put(struct gt_idmap *map, uint64_t key, void *value);

/* Removes the key and returns its value, or NULL. */
void *gt_idmap_take(struct gt_idmap *map, uint64_t key);

/* Removes every value for which `doomed` returns true; `doomed` may free those. */
void gt_idmap_remove_if(struct gt_idmap *map, bool (*doomed)(void *value, void *user), void *user);

/* Empties the table, passing each value to `release` unless that is NULL. */
void gt_idmap_clear(struct gt_idmap *map, void (*release)(void *value));

#endif
