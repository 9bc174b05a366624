/* A table of live allocations, kept up from the records that make and end them. */
#ifndef GT_PRELOAD_OUTPUT_ALLOCATIONS_H
#define GT_PRELOAD_OUTPUT_ALLOCATIONS_H

#include "formats/trace/record.h"
#include "formats/util/idmap.h"

/* The table's values, which are for free(). */
struct gt_allocation {
    uint64_t made_ns;
    struct gt_rec_alloc record; /* with no call or stream */
};

/* `made_ns` is when its call returned. Returns false when out of memory. */
bool gt_allocations_add(struct gt_idmap *table, const struct gt_rec_alloc *record,
                        uint64_t made_ns);

/* `began_ns` is when its call began. Returns whether all that it frees was in the table. */
bool gt_allocations_remove(struct gt_idmap *table, const struct gt_rec_free *record,
                           uint64_t began_ns);

bool gt_allocations_ends_context(const struct gt_record *record);
void gt_allocations_end_context(struct gt_idmap *table, uint64_t context);

#endif
