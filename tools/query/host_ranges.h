/* Finds the push/pop range in which a thread spent a period, such as a gap in the GPU's work. */
#ifndef GT_TOOLS_QUERY_HOST_RANGES_H
#define GT_TOOLS_QUERY_HOST_RANGES_H

#include "tools/base/sorter.h"
#include "tools/model/trace.h"

/* A zeroed value has no ranges. */
struct gt_host_ranges {
    struct gt_sorter *sorter;
    bool is_sorted;
    const struct gt_host_range *next; /* the first that has not started yet */
    struct gt_host_range *open;       /* in the order of their starts */
    size_t count, capacity;
};

/* Add all ranges before the first gt_host_ranges_find. The visitor must set `wants_places`. */
void gt_host_ranges_add(struct gt_host_ranges *ranges, struct gt_spill *spill,
                        const struct gt_range *range);

/* Returns the path of the thread's innermost range that covers most of the period, or NULL. Ask for
 * periods in time order. `thread` is a gt_thread.index. */
const char *gt_host_ranges_find(struct gt_host_ranges *ranges, size_t thread, uint64_t start_ns,
                                uint64_t end_ns);

void gt_host_ranges_free(struct gt_host_ranges *ranges);

/* Whether `path`, which may be NULL, is that of the range `outer` or of one inside it. */
bool gt_range_is_within(const char *path, const char *outer);

#endif
