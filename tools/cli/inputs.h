/* Turns a command's operands into the traces to read: the newest run that each stands for, with
 * every trace once. Whatever it leaves out, it names on stderr. */
#ifndef GT_TOOLS_CLI_INPUTS_H
#define GT_TOOLS_CLI_INPUTS_H

#include "tools/base/error.h"
#include "tools/base/names.h"
#include "tools/cli/options.h"

/* A zeroed structure has no inputs. */
struct gt_inputs {
    struct gt_names paths; /* those that cannot be read are included; gt_job_open reports them */
    char *stem;            /* what files that are derived from the inputs are named after */
};

/* Finds the traces of all of a command's operands. It is a usage error if there are none. */
bool gt_inputs_add_all(struct gt_inputs *inputs, const char *command,
                       const struct gt_string_list *names, struct gt_error *error);

/* Finds the two sides of a comparison. If the first operand also covers the second's run, as "out"
 * covers "out.2", it stands for the newest of its other runs. */
bool gt_inputs_add_pair(struct gt_inputs *before, const char *before_name, struct gt_inputs *after,
                        const char *after_name, struct gt_error *error);

/* Adds the traces that one operand stands for. It prints nothing. */
void gt_inputs_list_newest(const char *name, struct gt_names *traces);

/* Returns whether `name` stands for exactly these traces. It prints nothing. */
bool gt_inputs_are(const char *name, const struct gt_names *traces);

void gt_inputs_free(struct gt_inputs *inputs);

#endif
