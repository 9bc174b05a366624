/* The names that a program gave to its threads, streams and categories. */
#ifndef GT_TOOLS_MODEL_LOAD_USER_NAMES_H
#define GT_TOOLS_MODEL_LOAD_USER_NAMES_H

#include "tools/model/spans/definitions.h"

/* The newest for each. All zeros is empty. */
struct gt_user_names {
    struct gt_idmap threads, streams, categories;
};

void gt_user_names_add(struct gt_user_names *names, struct gt_definitions *definitions,
                       const struct gt_rec_name *record);

/* Once the trace's lists are made. It points to the names from then on. */
void gt_user_names_apply(const struct gt_user_names *names, struct gt_trace *trace);

void gt_user_names_free(struct gt_user_names *names);

#endif
