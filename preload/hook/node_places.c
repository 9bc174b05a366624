#include "preload/hook/node_places.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/base/os.h"

enum {
    /* A graph may end unseen, as when its capture fails, and a program may keep any number. Beyond
     * these limits, the tables that were begun first are dropped. */
    MOST_GRAPHS = 1 << 14,
    MOST_NODES = 1 << 18,
    MOST_NODES_IN_GRAPH = 1 << 17,
    MOST_NODES_IN_SPARE = 1 << 12,
};

struct gt_node_places {
    const void *graph;
    struct gt_node_places *older, *newer;
    /* A child graph's table lives no longer than its parent's. */
    struct gt_node_places *parent, *first_child, *next_child;
    bool is_distrusted;
    struct gt_idmap indexes; /* each node's index in `places` plus 1, by handle */
    struct gt_node_place *places;
    size_t capacity;
};

static struct gt_lock lock;
static struct gt_idmap by_graph;
static struct gt_node_places *oldest, *newest;
static size_t node_count;
/* An empty table that keeps its memory, for a program that captures before every launch. */
static struct gt_node_places *spare;

static void recycle(struct gt_node_places *table) {
    if (!spare && table->capacity && table->capacity <= MOST_NODES_IN_SPARE) {
        gt_idmap_empty(&table->indexes);
        *table = (struct gt_node_places){
            .indexes = table->indexes, .places = table->places, .capacity = table->capacity};
        spare = table;
    } else {
        gt_idmap_clear(&table->indexes, NULL);
        free(table->places);
        free(table);
    }
}

static void leave_parent(struct gt_node_places *table) {
    if (table->parent) {
        struct gt_node_places **link = &table->parent->first_child;
        while (*link != table) {
            link = &(*link)->next_child;
        }
        *link = table->next_child;
        table->parent = NULL;
    }
}

static void drop(struct gt_node_places *table) {
    if (!table) {
        return;
    }
    leave_parent(table);
    for (struct gt_node_places *child = table->first_child, *next; child; child = next) {
        next = child->next_child;
        child->parent = NULL;
        drop(child);
    }
    *(table->older ? &table->older->newer : &oldest) = table->newer;
    *(table->newer ? &table->newer->older : &newest) = table->older;
    gt_idmap_take(&by_graph, (uintptr_t)table->graph);
    node_count -= table->indexes.count;
    recycle(table);
}

static struct gt_node_places *find(const void *graph) {
    return newest && newest->graph == graph ? newest : gt_idmap_get(&by_graph, (uintptr_t)graph);
}

/* Returns NULL when out of memory. */
static struct gt_node_places *find_or_add(const void *graph) {
    struct gt_node_places *table = find(graph);
    if (table) {
        return table;
    }
    table = spare ? spare : calloc(1, sizeof *table);
    spare = table;
    if (!table || !gt_idmap_put(&by_graph, (uintptr_t)graph, table)) {
        return NULL;
    }
    spare = NULL;
    table->graph = graph;
    table->older = newest;
    *(newest ? &newest->newer : &oldest) = table;
    return newest = table;
}

static void trim_and_unlock(void) {
    while (node_count > MOST_NODES || by_graph.count > MOST_GRAPHS) {
        drop(oldest);
    }
    gt_unlock(&lock);
}

void gt_node_places_begin(const void *graph, const void *parent) {
    gt_lock(&lock);
    drop(find(graph));
    struct gt_node_places *owner = parent && parent != graph ? find_or_add(parent) : NULL;
    struct gt_node_places *table = owner ? find_or_add(graph) : NULL;
    if (table) {
        table->parent = owner;
        table->next_child = owner->first_child;
        owner->first_child = table;
    }
    trim_and_unlock();
}

void gt_node_places_end(const void *graph) {
    gt_node_places_begin(graph, NULL);
}

void gt_node_places_distrust(const void *graph) {
    gt_lock(&lock);
    struct gt_node_places *table = find_or_add(graph);
    if (table) {
        table->is_distrusted = true;
    }
    trim_and_unlock();
}

static struct gt_node_place *place_of(const struct gt_node_places *table, const void *node) {
    size_t index_plus_1 = table && !table->is_distrusted
                              ? (uintptr_t)gt_idmap_get(&table->indexes, (uintptr_t)node)
                              : 0;
    return index_plus_1 ? &table->places[index_plus_1 - 1] : NULL;
}

static bool make_room(struct gt_node_places *table) {
    if (table->indexes.count < table->capacity) {
        return true;
    }
    size_t capacity = table->capacity ? 2 * table->capacity : 4;
    struct gt_node_place *places = capacity <= MOST_NODES_IN_GRAPH
                                       ? reallocarray(table->places, capacity, sizeof *places)
                                       : NULL;
    if (places) {
        table->places = places;
        table->capacity = capacity;
    }
    return places != NULL;
}

static void set(const void *graph, const void *node, struct gt_node_place place) {
    struct gt_node_places *table = find_or_add(graph);
    struct gt_node_place *old = place_of(table, node);
    if (old) {
        if (!place.capture_plus_1 || place.capture_plus_1 != old->capture_plus_1) {
            *old = place;
        }
    } else if (table && !table->is_distrusted && make_room(table)) {
        size_t index = table->indexes.count;
        table->places[index] = place;
        node_count += gt_idmap_put(&table->indexes, (uintptr_t)node, (void *)(index + 1));
    }
}

void gt_node_places_set(const void *graph, const void *node, struct gt_node_place place) {
    gt_lock(&lock);
    set(graph, node, place);
    trim_and_unlock();
}

void gt_node_places_copy(const void *to_graph, const void *to_node, const void *from_graph,
                         const void *from_node) {
    gt_lock(&lock);
    const struct gt_node_place *place = place_of(find(from_graph), from_node);
    if (place) {
        set(to_graph, to_node, *place);
    }
    trim_and_unlock();
}

const struct gt_node_places *gt_node_places_lock(const void *graph) {
    gt_lock(&lock);
    return find(graph);
}

void gt_node_places_unlock(void) {
    gt_unlock(&lock);
}

void gt_node_places_fill(const struct gt_node_places *places, const void *node,
                         struct gt_rec_node *work) {
    const struct gt_node_place *place = place_of(places, node);
    bool fits = place && place->kind == work->kind && (work->kernel || work->bytes);
    work->stack = fits ? place->stack : 0;
    work->origin = fits ? place->origin : 0;
    work->collectives = fits ? place->collectives : 0;
}
