#include "formats/trace/allocations.h"

#include <stdlib.h>

bool gt_allocations_add(struct gt_idmap *table, const struct gt_rec_alloc *record,
                        uint64_t made_ns) {
    uint64_t key = gt_allocation_key(record->kind, record->address);
    struct gt_allocation *allocation = malloc(sizeof *allocation);
    free(gt_idmap_take(table, key));
    if (!allocation || !gt_idmap_put(table, key, allocation)) {
        free(allocation);
        return false;
    }
    *allocation = (struct gt_allocation){made_ns, *record};
    allocation->record.call = 0;
    allocation->record.stream = 0;
    return true;
}

/* The loop is needed because one call, such as cuMemUnmap, may free several adjacent address
 * ranges. */
bool gt_allocations_remove(struct gt_idmap *table, const struct gt_rec_free *record,
                           uint64_t began_ns) {
    uint64_t freed_bytes = 0;
    do {
        uint64_t key = gt_allocation_key(record->kind, record->address + freed_bytes);
        struct gt_allocation *allocation = gt_idmap_get(table, key);
        /* An allocation that is newer than the freeing call is a different one: the driver gave the
         * address to another thread before the freeing call returned. */
        if (!allocation || allocation->made_ns > began_ns) {
            return false;
        }
        freed_bytes += allocation->record.bytes;
        free(gt_idmap_take(table, key));
    } while (freed_bytes < record->bytes);
    return true;
}

bool gt_allocations_ends_context(const struct gt_record *record) {
    return record->type == GT_REC_LIFE && record->life.object == GT_OBJECT_CONTEXT &&
           record->life.ended && record->life.definition;
}

static bool free_if_in_context(void *value, void *context) {
    bool in_context = ((struct gt_allocation *)value)->record.context == *(const uint64_t *)context;
    if (in_context) {
        free(value);
    }
    return in_context;
}

void gt_allocations_end_context(struct gt_idmap *table, uint64_t context) {
    gt_idmap_remove_if(table, free_if_in_context, &context);
}
