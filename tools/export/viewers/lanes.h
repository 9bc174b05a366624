/* Trace viewers need the slices of a lane to nest. This gives each slice of a track the first lane
 * if it fits there, and else one in which nothing overlaps; it uses as few of those as can be. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_LANES_H
#define GT_TOOLS_EXPORT_VIEWERS_LANES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is an empty one. */
struct gt_lanes {
    struct gt_open_slice *open; /* in the first lane, outermost first */
    size_t depth, open_capacity;
    struct gt_other_lane *others; /* a heap, with the first to be free on top */
    size_t other_count, other_capacity;
};

/* Takes the first lane's innermost slice off, if it has ended by `now_ns`. */
bool gt_lanes_pop(struct gt_lanes *lanes, uint64_t now_ns, uint64_t *end_ns);

/* Slices must come by start, the longest first, each after popping all that it can at its start.
 * Only a holder gets others inside it. Returns the lane, from 0. */
size_t gt_lanes_place(struct gt_lanes *lanes, uint64_t start_ns, uint64_t end_ns, bool can_enclose);

/* Leaves it empty. */
void gt_lanes_free(struct gt_lanes *lanes);

#endif
