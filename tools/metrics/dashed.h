/* Prints a table between lines of dashes, as ncu does. */
#ifndef GT_TOOLS_METRICS_DASHED_H
#define GT_TOOLS_METRICS_DASHED_H

#include <stdio.h>

enum {
    GT_DASHED_COLUMNS = 4
};

/* The caller sets `headings`, `right_aligned` and `indent`, and zeroes the rest. */
struct gt_dashed {
    const char *headings[GT_DASHED_COLUMNS]; /* NULL after the last column */
    unsigned right_aligned;                  /* a bit for each column */
    int indent;
    char **cells;
    size_t count, capacity;
};

/* Fills the next cell, row by row, with a copy of `text` whose control characters are escaped. */
void gt_dashed_add(struct gt_dashed *table, const char *text);

/* Prints the table if it has any rows, and frees its cells. */
void gt_dashed_flush(struct gt_dashed *table, FILE *file);

#endif
