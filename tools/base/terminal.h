/* Finds the terminal's width, and how much of a line is left for names. */
#ifndef GT_TOOLS_BASE_TERMINAL_H
#define GT_TOOLS_BASE_TERMINAL_H

#include <stdio.h>

enum {
    GT_LEAST_NAME_WIDTH = 22
};

/* Returns the width in characters: $COLUMNS if set, or else the terminal's own. Returns 0 if `file`
 * is not a terminal. */
size_t gt_terminal_width(FILE *file);

/* Returns how many characters are left for a name on a terminal of this `width`, after `taken` are
 * used. If fewer than `least` would be left, the line must wrap anyway, so the result extends to
 * the end of the row that it wraps onto. Returns 0 if `width` is 0. */
size_t gt_terminal_room(size_t width, size_t taken, size_t least);

#endif
