/* Merges the entries of several ring buffers into the order in which a trace holds them: first
 * definitions, then calls by the time of their return, then the poller's readings, such as marks
 * and anchors. */
#ifndef GT_FORMATS_TRACE_MERGE_H
#define GT_FORMATS_TRACE_MERGE_H

#include "formats/trace/buffer.h"

struct gt_merge {
    struct gt_buffer_view **heap;
    size_t count;
    uint64_t until_ns;
};

/* The merge rearranges the array `views` and uses it as its heap, so the array must outlive the
 * merge. Calls that returned after `until_ns` are left in their buffers. */
void gt_merge_start(struct gt_merge *merge, struct gt_buffer_view **views, size_t count,
                    uint64_t until_ns);

/* Sets `rows` to the rows of the next entry, and advances the position of that entry's view.
 * Returns false when no entry is left. */
bool gt_merge_next(struct gt_merge *merge, struct gt_cursor *rows);

#endif
