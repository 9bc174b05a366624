/* Assigns the slices of a track to lanes, because trace viewers require the slices in one lane to
 * nest. A slice goes in lane 0 if it nests there. Otherwise it goes in an overflow lane, in which
 * nothing overlaps. As few overflow lanes as possible are used. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_LANES_H
#define GT_TOOLS_EXPORT_VIEWERS_LANES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed value has no slices. */
struct gt_lanes {
    struct gt_open_slice *open; /* a stack of lane 0's open slices, outermost first */
    size_t depth, open_capacity;
    /* the overflow lanes, as a min-heap by the time they become free */
    struct gt_other_lane *others;
    size_t other_count, other_capacity;
};

/* If lane 0's innermost open slice has ended by `now_ns`, removes it, sets `*end_ns` and returns
 * true. */
bool gt_lanes_pop(struct gt_lanes *lanes, uint64_t now_ns, uint64_t *end_ns);

/* Returns the lane for a slice, counting from 0. Slices must come in order of start, the longest
 * first among equals. Before placing a slice, call gt_lanes_pop with the slice's start until it
 * returns false. Later slices may nest in this one only if `can_enclose` is set. */
size_t gt_lanes_place(struct gt_lanes *lanes, uint64_t start_ns, uint64_t end_ns, bool can_enclose);

/* Leaves `lanes` empty, ready for another track. */
void gt_lanes_free(struct gt_lanes *lanes);

#endif
