/* Tracks the live allocations, and tells the visitor how much memory is in use after each
 * change. */
#ifndef GT_TOOLS_MODEL_LOAD_MEMORY_H
#define GT_TOOLS_MODEL_LOAD_MEMORY_H

#include "tools/model/load/places.h"
#include "tools/model/spans/definitions.h"

/* The caller sets `trace`, `visitor` and `places`, and zeroes the rest. */
struct gt_memory {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_places *places; /* NULL unless the visitor wants places */
    struct gt_idmap allocations;
    /* One gt_memory_use for each device, one for managed memory, and one for pinned memory. */
    struct gt_idmap pools;
};

/* Adds an ALLOC, FREE or LIFE record. `call` is the record's call, or NULL if it has none. */
void gt_memory_add(struct gt_memory *memory, const struct gt_record *record,
                   const struct gt_call *call);

/* Releases every allocation, ahead of a segment that repeats those that are live. */
void gt_memory_release_all(struct gt_memory *memory);

void gt_memory_free(struct gt_memory *memory);

#endif
