/* A set of interned strings, numbered from 0 in the order in which they were first added. */
#ifndef GT_TOOLS_BASE_NAMES_H
#define GT_TOOLS_BASE_NAMES_H

#include "formats/util/idmap.h"

struct gt_name {
    size_t index;
    char text[];
};

/* A zeroed gt_names is empty. */
struct gt_names {
    struct gt_name **items;
    size_t count, capacity;
    struct gt_idmap by_hash;
};

/* Returns the set's entry for `text`, after adding it if necessary. Equal strings give the same
 * pointer, which lives as long as the set. */
const struct gt_name *gt_names_add(struct gt_names *names, const char *text)
    __attribute__((returns_nonnull));

/* Sorts `items` by text. Each name keeps its `index`, which then differs from its position. */
void gt_names_sort(struct gt_names *names);

/* Returns all the strings, separated by commas. The caller frees the result. */
char *gt_names_joined(const struct gt_names *names) __attribute__((returns_nonnull));

void gt_names_free(struct gt_names *names);

#endif
