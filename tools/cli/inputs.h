/* Turns what the user named into the paths of traces. */
#ifndef GT_TOOLS_CLI_INPUTS_H
#define GT_TOOLS_CLI_INPUTS_H

#include "tools/base/error.h"
#include "tools/base/names.h"
#include "tools/cli/options.h"

/* All zeros is an empty one. */
struct gt_inputs {
    struct gt_names paths;
    struct gt_names files; /* their identities, so that a file named twice is counted once */
};

/* Adds a file, the same with .gtrace added, or the *.gtrace files of a directory. */
bool gt_inputs_add(struct gt_inputs *inputs, const char *name, struct gt_error *error);

/* A command's operands, of which there must be at least one. */
bool gt_inputs_add_all(struct gt_inputs *inputs, const char *command,
                       const struct gt_string_list *names, struct gt_error *error);

void gt_inputs_free(struct gt_inputs *inputs);

#endif
