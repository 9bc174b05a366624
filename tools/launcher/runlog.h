/* What became of a run's processes, as they wrote it to the file that GTRACE_RUN names. */
#ifndef GT_TOOLS_LAUNCHER_RUNLOG_H
#define GT_TOOLS_LAUNCHER_RUNLOG_H

#include <sys/types.h>

#include "tools/base/names.h"

/* All zeros is an empty one. Processes that say the same thing share an entry. */
struct gt_runlog {
    struct gt_names traces;
    struct gt_names write_failures, init_failures, missed_windows;
    const char *child_trace; /* the last one of the direct child, or NULL */
    bool lacks_counters;     /* a process could not read all that it was asked to */
};

/* Paths inside `directory` are given relative to it, which must be the current one. */
void gt_runlog_read(struct gt_runlog *log, const char *path, pid_t child, const char *directory);

/* Stores in the child's trace the signal that ended it, which the child could not do itself. */
void gt_runlog_store_signal(const struct gt_runlog *log, int signal_number);

void gt_runlog_free(struct gt_runlog *log);

#endif
