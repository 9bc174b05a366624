/*
 * Reads the run log, the file that GTRACE_RUN names. Each traced process appends to it the path of
 * its trace, or the reason why it has none.
 */
#ifndef GT_TOOLS_LAUNCHER_RUNLOG_H
#define GT_TOOLS_LAUNCHER_RUNLOG_H

#include <sys/types.h>

#include "tools/base/names.h"

/* A zeroed structure is an empty log. Identical messages from several processes are kept once. */
struct gt_runlog {
    struct gt_names traces;
    struct gt_names write_failures, init_failures, missed_windows;
    const char *child_trace; /* the last trace that gtrace's direct child wrote, or NULL */
    bool lacks_counters;     /* some process could not read all the requested hardware counters */
};

/*
 * Reads the log at `path`. `directory` must be the current directory; the paths of traces inside it
 * are made relative.
 */
void gt_runlog_read(struct gt_runlog *log, const char *path, pid_t child, const char *directory);

/*
 * Writes the signal that killed the child into the status chunk of its trace. The library installs
 * no signal handler, so the child could not record that itself.
 */
void gt_runlog_store_signal(const struct gt_runlog *log, int signal_number);

void gt_runlog_free(struct gt_runlog *log);

#endif
