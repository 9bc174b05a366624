/* One process as the page knows it: its tracks, and what to say about it. */
#ifndef GT_TOOLS_EXPORT_HTML_PROCESS_H
#define GT_TOOLS_EXPORT_HTML_PROCESS_H

#include "tools/export/html/blocks.h"
#include "tools/model/trace.h"

enum gt_html_role {
    /* A thread's. */
    GT_HTML_MARKS,
    GT_HTML_SPANS, /* start/end ranges, which need not nest */
    GT_HTML_RANGES,
    GT_HTML_CALLS,
    /* A stream's. */
    GT_HTML_PROJECTIONS,
    GT_HTML_OPS,
    GT_HTML_UNTIMED,
    GT_HTML_IN_GRAPH, /* counted, and not drawn */
    /* A device's, or nobody's. */
    GT_HTML_DEVICE_MEMORY,
    GT_HTML_MANAGED_MEMORY,
    GT_HTML_PINNED_MEMORY,
    GT_HTML_ROLE_COUNT,
};

/* All zeros is one without tracks. */
struct gt_html_process {
    struct gt_html_track **tracks;
    size_t count, capacity;
    struct gt_idmap by_owner[GT_HTML_ROLE_COUNT];
};

/* `owner` is the thread, stream or device that the role asks for. */
struct gt_html_series *gt_html_track(struct gt_html_process *process, enum gt_html_role role,
                                     const void *owner);

/* Adds its JSON object, which page/trace.js describes. */
void gt_html_process_describe(const struct gt_html_process *process, const struct gt_trace *trace,
                              struct gt_json *json);

/* It is then empty. */
void gt_html_process_free(struct gt_html_process *process);

#endif
