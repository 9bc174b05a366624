/* Chooses the annotations of a saved part: those of the ranges that overlap its period, or that
 * enclose one of its calls. The start of a range from before the period is held until one of the
 * two is known. */
#ifndef GT_TOOLS_SAVE_OPEN_RANGES_H
#define GT_TOOLS_SAVE_OPEN_RANGES_H

#include "tools/save/trace_writer.h"

/* The caller sets `writer`, and zeroes the rest. */
struct gt_saved_ranges {
    struct gt_trace_writer *writer;
    struct gt_idmap open;
    struct gt_saved_range *oldest_held, *newest_held;
    /* The ranges and markers that the original has had so far, and those of them that the part
     * accounts for. */
    uint64_t seen, accounted;
};

/* `place` is negative, 0 or positive for an annotation before, in or after the period. For one that
 * is not before it, call gt_saved_ranges_flush first. */
void gt_saved_ranges_add(struct gt_saved_ranges *ranges, const struct gt_record *record, int place);

/* Writes the starts that are held. */
void gt_saved_ranges_flush(struct gt_saved_ranges *ranges);

/* Forgets the open ranges, as the end of a recording window does. */
void gt_saved_ranges_drop(struct gt_saved_ranges *ranges);

/* Accounts for the last ranges, and frees the memory. */
void gt_saved_ranges_end(struct gt_saved_ranges *ranges);

#endif
