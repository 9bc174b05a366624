/* Whether hardware counters are still being read, and how the user is told of a failure to read
 * them. Thread-safe. */
#ifndef GT_PRELOAD_HOOK_REPLAY_STATUS_H
#define GT_PRELOAD_HOOK_REPLAY_STATUS_H

#include <stdbool.h>

/* Whether gt_replay_finish or gt_replay_give_up has been called. No launch is replayed after that.
 */
bool gt_replay_is_over(void);

/* Stops reading counters, because all the launches that the user asked for have been handled. */
void gt_replay_finish(void);

/* Reports that some of the requested metrics will be missing. The text should include a remedy. */
void gt_replay_complain(const char *text);

/* Stops reading counters and, unless that had stopped already, reports the cause. The cause should
 * include a remedy. */
void gt_replay_give_up(const char *cause);

#endif
