/* A set of texts, numbered in the order of their first arrival. */
#ifndef GT_TOOLS_BASE_NAMES_H
#define GT_TOOLS_BASE_NAMES_H

#include "formats/util/idmap.h"

struct gt_name {
    size_t index;
    char text[];
};

/* All zeros is an empty set. */
struct gt_names {
    struct gt_name **items;
    size_t count, capacity;
    struct gt_idmap by_hash;
};

/* Equal texts give the same pointer, which lives as long as the set. */
const struct gt_name *gt_names_add(struct gt_names *names, const char *text)
    __attribute__((returns_nonnull));

/* Puts `items` in the order of their texts. Each keeps its index. */
void gt_names_sort(struct gt_names *names);

/* With commas between them. The caller frees it. */
char *gt_names_joined(const struct gt_names *names) __attribute__((returns_nonnull));

void gt_names_free(struct gt_names *names);

#endif
