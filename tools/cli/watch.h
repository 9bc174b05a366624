/* Lists the traces that a command's operands stand for, again and again, while ranks start and jobs
 * are rerun. An operand is a file, a run's name, a folder or a pid. */
#ifndef GT_TOOLS_CLI_WATCH_H
#define GT_TOOLS_CLI_WATCH_H

#include "tools/base/error.h"
#include "tools/base/names.h"
#include "tools/cli/options.h"

/* Fails if there is no operand, or one stands for nothing. A folder may still be empty. `operands`
 * must outlive the watch. */
struct gt_watch *gt_watch_new(const char *command, const struct gt_string_list *operands,
                              struct gt_error *error);
void gt_watch_free(struct gt_watch *watch);

/* Adds the traces that are being written, those of the newest run at the first call, and any that
 * have appeared since. It prints nothing. It suits gt_monitor_options.list, with the gt_watch as
 * `user`. */
void gt_watch_list(void *user, struct gt_names *paths);

#endif
