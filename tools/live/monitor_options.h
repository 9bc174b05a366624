/* What a monitor (monitor.h) follows, and what it keeps. */
#ifndef GT_TOOLS_LIVE_MONITOR_OPTIONS_H
#define GT_TOOLS_LIVE_MONITOR_OPTIONS_H

#include "tools/live/live_process.h"

struct gt_monitor_options {
    /* Adds the paths of the traces to follow, at each refresh (tools/cli/watch.h). A trace that is
     * being followed is followed to its end, whether or not it is listed again. */
    void (*list)(void *list_user, struct gt_names *paths);
    void *list_user;

    unsigned history_s; /* how many seconds have figures of their own; may be 0 */
    /* Of a trace that exists already, read little more than the last `history_s` seconds. The
     * totals then begin at `from_ns`. */
    bool skips_past;
    /* How long a process stays after its end was seen. If no process is running, those that ended
     * last stay until one is. */
    unsigned linger_s;
    const char *step_range; /* as --step-range, or NULL */

    /* Both may be NULL. `step` gets each step once, in order; the first come together, when the
     * loop has been found. `forget` is called before a process is freed. */
    void (*step)(void *user, struct gt_live_process *process, uint64_t ns);
    void (*forget)(void *user, struct gt_live_process *process);
    /* May be NULL. It is called once for a new process, before any `step`, and returns the
     * `until_ns` up to which an earlier monitor counted that trace, or 0. The totals then leave
     * out what ended before that time, so that they can be added to the earlier ones. `step` still
     * gets every step, since the earlier monitor may not have found the loop yet. */
    uint64_t (*resume)(void *user, struct gt_live_process *process);
    void *user;
};

#endif
