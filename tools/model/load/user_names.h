/* The names that a program gave to its threads, its streams and its categories of ranges. */
#ifndef GT_TOOLS_MODEL_LOAD_USER_NAMES_H
#define GT_TOOLS_MODEL_LOAD_USER_NAMES_H

#include "tools/model/spans/definitions.h"

/* Hash tables of the latest name of each thread, stream and category. A zeroed struct is empty. */
struct gt_user_names {
    struct gt_idmap threads, streams, categories;
};

void gt_user_names_add(struct gt_user_names *names, struct gt_definitions *definitions,
                       const struct gt_rec_name *record);

/* Names the trace's threads and streams, and fills in its `categories`. Call it once the whole
 * trace has been read. The trace then points into `names`, which must live as long as the trace. */
void gt_user_names_apply(const struct gt_user_names *names, struct gt_trace *trace);

void gt_user_names_free(struct gt_user_names *names);

#endif
