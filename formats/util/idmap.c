#include "formats/util/idmap.h"

#include <stdlib.h>

/* The product's top bits spread consecutive ids evenly, so that they seldom collide. */
static size_t home(const struct gt_idmap *map, uint64_t key) {
    key = (key ^ (key >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)((key >> 32) * map->capacity >> 32);
}

static struct gt_idmap_slot *find(const struct gt_idmap *map, uint64_t key) {
    size_t index = home(map, key);
    while (map->slots[index].value && map->slots[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->slots[index];
}

static bool grow(struct gt_idmap *map) {
    struct gt_idmap larger = {.capacity = map->capacity ? 2 * map->capacity : 16,
                              .count = map->count};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].value) {
            *find(&larger, map->slots[i].key) = map->slots[i];
        }
    }
    free(map->slots);
    *map = larger;
    return true;
}

/* Closes the hole by moving back the entries that probed past it, so no tombstone is needed. */
static void vacate(struct gt_idmap *map, size_t hole) {
    size_t mask = map->capacity - 1;
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
}

void *gt_idmap_get(const struct gt_idmap *map, uint64_t key) {
    return map->count ? find(map, key)->value : NULL;
}

bool gt_idmap_put(struct gt_idmap *map, uint64_t key, void *value) {
    if (2 * (map->count + 1) > map->capacity && !grow(map)) {
        return false;
    }
    struct gt_idmap_slot *slot = find(map, key);
    map->count += !slot->value;
    *slot = (struct gt_idmap_slot){key, value};
    return true;
}

void *gt_idmap_take(struct gt_idmap *map, uint64_t key) {
    if (!map->count) {
        return NULL;
    }
    struct gt_idmap_slot *slot = find(map, key);
    void *value = slot->value;
    if (value) {
        vacate(map, (size_t)(slot - map->slots));
    }
    return value;
}

void gt_idmap_remove_if(struct gt_idmap *map, bool (*doomed)(void *value, void *user), void *user) {
    for (size_t i = 0; i < map->capacity; i++) {
        while (map->slots[i].value && doomed(map->slots[i].value, user)) {
            vacate(map, i);
        }
    }
}

void gt_idmap_clear(struct gt_idmap *map, void (*release)(void *value)) {
    for (size_t i = 0; release && i < map->capacity; i++) {
        if (map->slots[i].value) {
            release(map->slots[i].value);
        }
    }
    free(map->slots);
    *map = (struct gt_idmap){0};
}
