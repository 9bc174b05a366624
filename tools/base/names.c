#include "tools/base/names.h"

#include <stdlib.h>
#include <string.h>

#include "formats/trace/record.h"
#include "tools/base/builder.h"

const struct gt_name *gt_names_add(struct gt_names *names, const char *text) {
    size_t size = strlen(text);
    uint64_t key = gt_hash_bytes(GT_HASH_START, text, size);
    struct gt_name *name;
    /* If two strings have the same hash, the later one takes the next free key. */
    for (; (name = gt_idmap_get(&names->by_hash, key)); key++) {
        if (strcmp(name->text, text) == 0) {
            return name;
        }
    }
    name = gt_alloc(sizeof *name + size + 1);
    name->index = names->count;
    memcpy(name->text, text, size + 1);
    names->items =
        gt_reserve(names->items, &names->capacity, names->count + 1, sizeof(struct gt_name *));
    names->items[names->count++] = name;
    gt_put(&names->by_hash, key, name);
    return name;
}

static int by_text(const void *a, const void *b) {
    return strcmp((*(struct gt_name *const *)a)->text, (*(struct gt_name *const *)b)->text);
}

void gt_names_sort(struct gt_names *names) {
    if (names->count) {
        qsort(names->items, names->count, sizeof(struct gt_name *), by_text);
    }
}

char *gt_names_joined(const struct gt_names *names) {
    struct gt_builder text = {0};
    for (size_t i = 0; i < names->count; i++) {
        gt_builder_printf(&text, "%s%s", i ? ", " : "", names->items[i]->text);
    }
    return gt_builder_take(&text);
}

void gt_names_free(struct gt_names *names) {
    gt_idmap_clear(&names->by_hash, free);
    free(names->items);
    *names = (struct gt_names){0};
}
