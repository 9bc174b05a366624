/* Everything that the library tells the user. */
#ifndef GT_PRELOAD_BASE_LOG_H
#define GT_PRELOAD_BASE_LOG_H

#include "formats/settings/settings.h"

/* Remembers which file standard error is. Call it at load. */
void gt_log_prepare(void);

/* One line on standard error, with control characters made harmless. */
void gt_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Tells `gtrace record`, if it started this run. */
void gt_log_to_launcher(enum gt_run_event event, const char *text);

#endif
