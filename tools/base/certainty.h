/* How far a figure can be trusted, and the signs that show this in layouts that people read. */
#ifndef GT_TOOLS_BASE_CERTAINTY_H
#define GT_TOOLS_BASE_CERTAINTY_H

#include <stddef.h>

/* From the most certain to the least. */
enum gt_certainty {
    GT_CERTAIN,
    GT_ESTIMATE, /* the figure is, in part, not measured */
    GT_AT_LEAST, /* the figure leaves out some of the operations that are counted beside it */
};

/* The text that goes directly before the figure. */
static inline const char *gt_certainty_sign(enum gt_certainty certainty) {
    return certainty == GT_ESTIMATE ? "~" : certainty == GT_AT_LEAST ? ">" : "";
}

/* The note that explains a sign, or NULL. Its short form ends at the colon. */
static inline const char *gt_certainty_note(enum gt_certainty certainty) {
    return certainty == GT_ESTIMATE
               ? "~ marks an estimate: some of its operations have no exact time"
           : certainty == GT_AT_LEAST
               ? "> marks a figure that is too low: some of its operations have no time"
               : NULL;
}

#endif
