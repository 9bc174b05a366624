/* Turns a command's operands into the paths of trace files. */
#ifndef GT_TOOLS_CLI_INPUTS_H
#define GT_TOOLS_CLI_INPUTS_H

#include "tools/base/error.h"
#include "tools/base/names.h"
#include "tools/cli/options.h"

/* A zeroed structure has no inputs. */
struct gt_inputs {
    struct gt_names paths;
    struct gt_names files; /* each file's device and inode, so that one named twice is read once */
};

/*
 * Adds the traces that `name` stands for. It may be a trace, a trace's name without .gtrace, a
 * directory of traces, an SQLite export made by gtrace, or a missing file of another profiler, such
 * as NAME.nsys-rep, which stands for NAME.gtrace.
 */
bool gt_inputs_add(struct gt_inputs *inputs, const char *name, struct gt_error *error);

/* Adds all of a command's operands. It is a usage error if there are none. */
bool gt_inputs_add_all(struct gt_inputs *inputs, const char *command,
                       const struct gt_string_list *names, struct gt_error *error);

void gt_inputs_free(struct gt_inputs *inputs);

#endif
