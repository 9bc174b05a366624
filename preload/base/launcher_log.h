/* Reports events of this process, such as the creation of its trace, to `gtrace record`. All the
 * processes of a run append to one file, whose path the launcher puts in their environment. */
#ifndef GT_PRELOAD_BASE_LAUNCHER_LOG_H
#define GT_PRELOAD_BASE_LAUNCHER_LOG_H

#include "formats/settings/settings.h"

/* Appends one entry: the event's letter, the pid, a space, the text and a NUL. Does nothing if
 * `gtrace record` did not start this run. Errors are ignored. */
void gt_log_to_launcher(enum gt_run_event event, const char *text);

#endif
