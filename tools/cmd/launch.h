/* The launcher's side of a session: what `launch` and `profile` do before and after their program
 * runs. */
#ifndef GT_TOOLS_CMD_LAUNCH_H
#define GT_TOOLS_CMD_LAUNCH_H

#include "tools/cli/command.h"
#include "tools/cmd/sessions.h"
#include "tools/launcher/record_options.h"

enum gt_launch_kind {
    GT_LAUNCH_PLAIN,      /* `record`: it has a session only if an option needs one */
    GT_LAUNCH_IN_SESSION, /* `profile` */
    GT_LAUNCH_PAUSED,     /* `launch` */
};

/* The caller sets the first four fields, and zeroes the rest. */
struct gt_launch {
    enum gt_launch_kind kind;
    bool starts_later;
    const char *name, *new_name; /* from --session and --session-new, or NULL */
    struct gt_session session;
    struct gt_builder scratch; /* where the traces of a paused program go */
};

extern const char gt_launch_help[];

/* Makes or joins the session, if there is to be one, and adapts the options and the log to it. */
bool gt_launch_begin(struct gt_launch *launch, struct gt_record_options *options,
                     const struct gt_afterwards *afterwards, struct gt_runlog *log,
                     struct gt_error *error);

/* Call it even if gt_launch_begin failed, or the program could not run. It writes the report of a
 * collection that is in progress, and ends the session. Returns whether the traces in `log` are
 * themselves the result, as they are without a session. */
bool gt_launch_end(struct gt_launch *launch, bool has_run, struct gt_runlog *log,
                   struct gt_exit *program_exit);

#endif
