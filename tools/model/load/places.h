/* Where calls were made: their stacks, and the ranges that their threads were in. */
#ifndef GT_TOOLS_MODEL_LOAD_PLACES_H
#define GT_TOOLS_MODEL_LOAD_PLACES_H

#include "tools/base/builder.h"
#include "tools/base/struct_map.h"
#include "tools/model/trace.h"

struct gt_places {
    struct gt_idmap modules, frames;
    struct gt_names paths;
    struct gt_struct_map places;
    struct gt_builder scratch;
};

struct gt_places *gt_places_new(void);
void gt_places_free(struct gt_places *places);

/* For MODULE and FRAME. */
void gt_places_define(struct gt_places *places, const struct gt_record *record);

/* The path of a range that is pushed inside `outer`, which may be NULL. Numbers that would make
 * each instance different are left out. */
const char *gt_places_path(struct gt_places *places, const char *outer, const char *text);

/* `stack` is a frame's id or 0, and `ranges` a path or NULL. */
const struct gt_place *gt_places_find(struct gt_places *places, uint64_t stack, const char *ranges);

#endif
