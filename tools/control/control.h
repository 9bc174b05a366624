/* Sends a request to running processes, and collects their replies. formats/trace/control_file.h
 * describes both, and docs/control.md what they do.
 *
 * Some requests, each with `for_ns` set to GT_FOREVER:
 *   pause, or end a --duration early      GT_SETTING_RECORDING is GT_RECORDING_PAUSED
 *   record, whatever the options say      GT_SETTING_RECORDING is GT_RECORDING_ON
 *   start, or end a --delay early, and    GT_SETTING_RECORDING is GT_RECORDING_SCHEDULED, with
 *   keep --duration and capture ranges    GT_CONTROL_RESTART_SCHEDULE
 *
 * A process has no trace until its first GPU call, and cannot be reached before that. To start it
 * paused, set GT_ENV_PAUSED. If GT_ENV_RESUME_FILE names a file that exists when the trace begins,
 * the pause ends there, as by GT_RECORDING_SCHEDULED. The trace exists before the process looks.
 * So a caller misses no process if it first creates or removes that file, and then lists the traces
 * and sends its request. */
#ifndef GT_TOOLS_CONTROL_CONTROL_H
#define GT_TOOLS_CONTROL_CONTROL_H

#include "formats/trace/control_file.h"
#include "tools/base/names.h"

/* Enough for a process on another host, which may take a second to see the request. */
#define GT_CONTROL_TIMEOUT_NS (5 * UINT64_C(1000000000))

enum gt_control_outcome {
    GT_CONTROL_DONE,
    GT_CONTROL_ENDED,  /* the trace's process is no longer running */
    GT_CONTROL_FAILED, /* it refused, did not answer in time, or could not be asked */
};

struct gt_control_result {
    const char *path; /* the caller's */
    enum gt_control_outcome outcome;
    bool has_reply;
    struct gt_control_reply reply;
    char problem[256]; /* for GT_CONTROL_FAILED: a clause that can follow "PATH: " */
};

/* Asks the process of each trace, all at once, and waits for their replies. A request that got none
 * in time is withdrawn. Returns a result for each path, in an array that the caller frees. */
struct gt_control_result *gt_control_send(const struct gt_names *paths,
                                          const struct gt_control_request *request,
                                          uint64_t timeout_ns);

#endif
