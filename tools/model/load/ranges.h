/* Pairs the start and end of each NVTX or ROCTx range, and passes the range to the visitor when it
 * ends. Only open ranges are kept in memory. */
#ifndef GT_TOOLS_MODEL_LOAD_RANGES_H
#define GT_TOOLS_MODEL_LOAD_RANGES_H

#include "tools/model/load/places.h"
#include "tools/model/spans/definitions.h"

/* The caller sets `trace`, `visitor` and `places`, and zeroes the rest. */
struct gt_ranges {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_places *places;     /* NULL unless the visitor wants places */
    struct gt_idmap stacks;       /* the innermost open push/pop range, by thread and domain */
    struct gt_idmap started;      /* the open start/end ranges, by id and vendor */
    struct gt_open_range *newest; /* head of the list of all open ranges */
};

void gt_ranges_add(struct gt_ranges *ranges, const struct gt_rec_annotation *record,
                   uint64_t time_ns);

/* Ends all open ranges at `time_ns`, and frees their memory. Call it when a recording window
 * closes, and when the trace ends. In the second case set `is_last`, so that the ranges get
 * `never_ended`. */
void gt_ranges_end_all(struct gt_ranges *ranges, uint64_t time_ns, bool is_last);

#endif
