/* The settings that `gtrace control` changes while the process runs: obeys its requests, records
 * each change, and takes it back when its time is up. A thread does that, which starts with the
 * first request. Hooks only read the present values, from gt_config and gt_window. */
#ifndef GT_PRELOAD_PROCESS_LIVE_SETTINGS_H
#define GT_PRELOAD_PROCESS_LIVE_SETTINGS_H

/* Call it as the trace begins, after gt_window_go_live. In a forked child, recording stays paused
 * or resumed if the parent's was so for good. Every other change is dropped. */
void gt_live_settings_start(void);

#endif
