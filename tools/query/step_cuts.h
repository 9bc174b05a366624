/* Cuts a process's sequence of symbols into steps. A loop's beat may lie anywhere in its step, so
 * the place of the cut comes from how the first iteration begins and how the last one ends. */
#ifndef GT_TOOLS_QUERY_STEP_CUTS_H
#define GT_TOOLS_QUERY_STEP_CUTS_H

#include "tools/query/step_loop.h"

struct gt_step_cuts {
    /* The caller sets these two: whether the program ran on before or after what the trace has. */
    bool lacks_start, lacks_end;

    struct gt_spill_array starts; /* each step's position in the sequence, as a uint64_t */
    uint64_t end;                 /* the position after the last step */
    bool is_first_partial, is_last_partial;
    uint32_t first_symbol; /* the one with which a usual step begins */
    uint32_t first_op;     /* the symbol of its first operation */
    /* How often `first_symbol` comes in a step up to its beat; UINT64_MAX if that varies. */
    uint64_t leading;
};

/* `loop` must have a beat. The caller frees `starts`. */
void gt_step_cuts_find(struct gt_step_cuts *cuts, struct gt_step_events *events,
                       struct gt_loop *loop);

#endif
