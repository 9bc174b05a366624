/* Only some launches of a native program have stacks, and the others count at the lines of those
 * that are most like them (tools/query/stackless.h). A saved part may hold no such launch. So its
 * first launch of each kind gets the stack of the last one before it. */
#ifndef GT_TOOLS_SAVE_LENT_STACKS_H
#define GT_TOOLS_SAVE_LENT_STACKS_H

#include "formats/util/idmap.h"
#include "tools/model/trace.h"

/* A zeroed structure is ready for use. */
struct gt_lent_stacks {
    struct gt_idmap of_calls; /* the stacks of the work that has not been visited yet */
    struct gt_idmap kinds, streams;
    struct gt_rec_call call; /* the last CALL record */
};

/* Takes every record of the trace. */
void gt_lent_stacks_add_record(struct gt_lent_stacks *stacks, const struct gt_record *record);

/* Takes the first operation of each piece of work. Returns the id of the stack that its call should
 * get in the part, or 0 to leave the call as it is. */
uint64_t gt_lent_stacks_add_op(struct gt_lent_stacks *stacks, const struct gt_op *op, bool is_kept);

void gt_lent_stacks_free(struct gt_lent_stacks *stacks);

#endif
