/* Follows allocations and frees, to tell a visitor how much is in use. */
#ifndef GT_TOOLS_MODEL_LOAD_MEMORY_H
#define GT_TOOLS_MODEL_LOAD_MEMORY_H

#include "tools/model/load/places.h"
#include "tools/model/spans/definitions.h"

/* Set the first three, and zero the rest. */
struct gt_memory {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_places *places; /* or NULL */
    struct gt_idmap allocations;
    struct gt_idmap pools; /* gt_memory_use, by its device or else its kind */
};

/* For ALLOC, FREE and LIFE. `call` is the record's own, or NULL. */
void gt_memory_add(struct gt_memory *memory, const struct gt_record *record,
                   const struct gt_call *call);

void gt_memory_free(struct gt_memory *memory);

#endif
