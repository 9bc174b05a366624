/* Passes news of this process to `gtrace record`, through a file that the launcher names. */
#ifndef GT_PRELOAD_BASE_LAUNCHER_LOG_H
#define GT_PRELOAD_BASE_LAUNCHER_LOG_H

#include "formats/settings/settings.h"

/* Tells `gtrace record`, if it started this run. */
void gt_log_to_launcher(enum gt_run_event event, const char *text);

#endif
