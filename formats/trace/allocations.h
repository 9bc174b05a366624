/* A hash table of live allocations, which is updated from the records that allocate and free
 * memory. The caller provides any locking. */
#ifndef GT_FORMATS_TRACE_ALLOCATIONS_H
#define GT_FORMATS_TRACE_ALLOCATIONS_H

#include "formats/trace/record.h"
#include "formats/util/idmap.h"

/* A value in the table. Each comes from malloc, and the table's owner frees those that remain. */
struct gt_allocation {
    uint64_t made_ns;
    struct gt_rec_alloc record; /* its `call` and `stream` are set to 0 */
};

/* Adds an allocation, replacing any of the same kind at the same address. `made_ns` is when the
 * allocating call returned. Returns false when out of memory. */
bool gt_allocations_add(struct gt_idmap *table, const struct gt_rec_alloc *record,
                        uint64_t made_ns);

/* Removes the allocations that the record frees, and returns whether all of them were in the table.
 * `began_ns` is when the freeing call began. */
bool gt_allocations_remove(struct gt_idmap *table, const struct gt_rec_free *record,
                           uint64_t began_ns);

/* Returns whether the record is the end of a context, whose id is then `life.definition`. */
bool gt_allocations_ends_context(const struct gt_record *record);

/* Removes all the allocations of the context with this id. */
void gt_allocations_end_context(struct gt_idmap *table, uint64_t context);

#endif
