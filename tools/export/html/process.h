/* Collects the tracks of one process for the HTML page, and writes the process's description. */
#ifndef GT_TOOLS_EXPORT_HTML_PROCESS_H
#define GT_TOOLS_EXPORT_HTML_PROCESS_H

#include "tools/export/html/blocks.h"
#include "tools/model/trace.h"

enum gt_html_role {
    /* Tracks that belong to a thread: */
    GT_HTML_MARKS,
    GT_HTML_SPANS, /* start/end ranges, which need not nest */
    GT_HTML_RANGES,
    GT_HTML_CALLS,
    /* Tracks that belong to a stream: */
    GT_HTML_PROJECTIONS,
    GT_HTML_OPS,
    GT_HTML_UNTIMED,
    GT_HTML_INFERRED, /* where untimed work probably ran; only the chart of busy time uses it */
    GT_HTML_IN_GRAPH, /* counted in the summaries, but not drawn */
    /* Tracks that belong to a device, or to the whole process if the owner is NULL: */
    GT_HTML_DEVICE_MEMORY,
    GT_HTML_MANAGED_MEMORY,
    GT_HTML_PINNED_MEMORY,
    GT_HTML_STEPS, /* its owner is NULL, and an event's value is its start on the host */
    GT_HTML_ROLE_COUNT,
};

/* A zeroed process has no tracks. */
struct gt_html_process {
    struct gt_html_track **tracks;
    size_t count, capacity;
    struct gt_idmap by_owner[GT_HTML_ROLE_COUNT];
    uint64_t *breaks_ns; /* when recording stopped and began again, by turns */
    size_t break_count, break_capacity;
};

/* Returns the track with this role and owner, creating it if need be. `owner` is the thread, stream
 * or device that the role calls for. */
struct gt_html_series *gt_html_track(struct gt_html_process *process, enum gt_html_role role,
                                     const void *owner);

/* Notes that the recording window opened or closed, at a time on the job's timeline. */
void gt_html_process_add_window(struct gt_html_process *process, bool opened, uint64_t time_ns);

/* Adds the member "process" to the object that is open in `json`. page/trace.js documents its
 * fields. */
void gt_html_process_describe(const struct gt_html_process *process, const struct gt_trace *trace,
                              struct gt_json *json);

/* Leaves the process empty, ready for the next trace. */
void gt_html_process_free(struct gt_html_process *process);

#endif
