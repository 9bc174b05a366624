/* Runs `gtrace top` in a terminal, through ncurses. */
#ifndef GT_TOOLS_TOP_SCREEN_H
#define GT_TOOLS_TOP_SCREEN_H

#include "tools/base/error.h"
#include "tools/live/monitor.h"
#include "tools/top/view.h"

/* Returns whether the standard output is a terminal that can move its cursor. */
bool gt_screen_is_possible(void);

/* Refreshes and shows the monitor until the user quits, the terminal closes or a signal comes. It
 * restores the terminal, and sets `*ending_signal` to that signal or to 0. */
bool gt_screen_run(struct gt_monitor *monitor, struct gt_view *view, int *ending_signal,
                   struct gt_error *error);

#endif
