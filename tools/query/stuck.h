/* Decides whether a running process is stuck, for post-mortems, `gtrace top` and the metrics.
 *
 * A stream or a call is *stalled* from when it began to wait, or from when the last work that was
 * queued before it finished on any stream, since it may be waiting for that work. It is *stuck*
 * once it has been stalled for the limit. So an idle process is not stuck, and neither is one that
 * waits for a long queue which the GPU is working through. Work that was not timed finishes unseen,
 * so it is given the time that similar work takes. A loop that polls counts as one call.
 *
 * Of a trace, these functions use only `stream_ends`, `open_calls`, `poll`, `last_ns`,
 * `ends_outside_window`, `file.running` and `member`. */
#ifndef GT_TOOLS_QUERY_STUCK_H
#define GT_TOOLS_QUERY_STUCK_H

#include "tools/model/trace.h"

/* Takes the value of --stuck-after, which replaces the limit of 5 s. */
bool gt_stuck_set_limit(const char *text, struct gt_error *error);

/* Return for how long a stream or an open call had been stalled at the trace's `last_ns`. For a
 * stream, that is 0 unless timed work is unfinished: other work may have finished unseen. */
uint64_t gt_stream_stalled_ns(const struct gt_trace *trace, const struct gt_stream_end *end);
uint64_t gt_call_stalled_ns(const struct gt_trace *trace, const struct gt_call *call);

/* Returns the trace's `poll` if the program is still polling, and otherwise NULL. */
const struct gt_call *gt_current_poll(const struct gt_trace *trace);

/* Whether a stream or a call that has been stalled for so long is stuck. */
bool gt_is_stuck_after(uint64_t stalled_ns);

enum gt_health {
    GT_HEALTHY,
    GT_STUCK_STREAM,
    GT_STUCK_CALL,
    GT_STOPPED, /* by a signal such as SIGSTOP, or by a debugger */
    GT_SILENT,  /* it writes nothing, for another reason: it is frozen, or its disk hangs */
};

struct gt_diagnosis {
    enum gt_health health;
    uint64_t for_ns;                    /* how long it has been so */
    const struct gt_stream_end *stream; /* for GT_STUCK_STREAM: the one stalled for longest */
    const struct gt_call *call;         /* for GT_STUCK_CALL, likewise */
};

/* Looks only at the process and its file, so it finds GT_STOPPED, GT_SILENT or GT_HEALTHY. The
 * process must be running. */
struct gt_diagnosis gt_diagnose_member(const struct gt_member *member);

/* A process that has ended is GT_HEALTHY. */
struct gt_diagnosis gt_diagnose(const struct gt_trace *trace);

#endif
