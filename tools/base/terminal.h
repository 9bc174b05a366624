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

/* Returns the characters left for a name after `taken` are used. If fewer than `least` are left,
 * the line must wrap anyway, so the rest of the line that it wraps onto counts too. Returns 0 if
 * `width` is 0. */
size_t gt_terminal_room(size_t width, size_t taken, size_t least);

#endif
