/* Pairs the two ends of each range. It holds only those that are open. */
#ifndef GT_TOOLS_MODEL_LOAD_RANGES_H
#define GT_TOOLS_MODEL_LOAD_RANGES_H

#include "tools/model/load/places.h"
#include "tools/model/spans/definitions.h"

/* Set the first three, and zero the rest. */
struct gt_ranges {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_places *places; /* or NULL */
    struct gt_idmap stacks;   /* the top one, by thread and domain */
    struct gt_idmap started;
    struct gt_open_range *newest;
};

void gt_ranges_add(struct gt_ranges *ranges, const struct gt_rec_annotation *record,
                   uint64_t time_ns);

/* When recording stops, or the trace ends. It then holds nothing. */
void gt_ranges_end_all(struct gt_ranges *ranges, uint64_t time_ns, bool is_last);

#endif
