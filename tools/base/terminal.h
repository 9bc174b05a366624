/* Finds the terminal's width, and how much of a line is left for names. */
#ifndef GT_TOOLS_BASE_TERMINAL_H
#define GT_TOOLS_BASE_TERMINAL_H

#include <stdio.h>

/* In fewer characters, the excerpts of PyTorch's and cuBLAS's kernels are hard to tell apart. */
enum {
    GT_LEAST_NAME_WIDTH = 40
};

/* Returns the width in characters: $COLUMNS if set, or else the terminal's own. Returns 0 if `file`
 * is not a terminal. */
size_t gt_terminal_width(FILE *file);

/* Where the names in a table's last column go. */
struct gt_name_room {
    size_t gap;   /* the blanks to put before each name */
    size_t width; /* the most characters that a name may have */
};

/* Places names that have `before` characters before them in their line, and `after` behind. If the
 * terminal's row has too little left for the `longest`, the gap takes them to the next row. It is
 * made of blanks, so that a table's row is still one line when it is copied. The result is all
 * zeros if `width` is 0. */
struct gt_name_room gt_terminal_name_room(size_t width, size_t before, size_t after,
                                          size_t longest);

#endif
