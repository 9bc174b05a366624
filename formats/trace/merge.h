/* Takes the entries of several buffers in the order in which a trace holds them: definitions,
 * then calls by the time of their return, then readings. */
#ifndef GT_FORMATS_TRACE_MERGE_H
#define GT_FORMATS_TRACE_MERGE_H

#include "formats/trace/buffer.h"

struct gt_merge {
    struct gt_buffer_view **heap;
    size_t count;
    uint64_t until_ns;
};

/* `views` is rearranged and must outlive the merge. Calls that returned after `until_ns` are left
 * in their buffers. */
void gt_merge_start(struct gt_merge *merge, struct gt_buffer_view **views, size_t count,
                    uint64_t until_ns);

/* Gives the rows of the next entry, and moves its view's position past it. */
bool gt_merge_next(struct gt_merge *merge, struct gt_cursor *rows);

#endif
