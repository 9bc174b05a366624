/* Finds a terminal's description where ncurses does not. An ncurses looks only in the directories
 * that it was built with, and conda's, which the packages include, also expects another layout in
 * them than the distributions use. */
#ifndef GT_TOOLS_TOP_TERMINFO_H
#define GT_TOOLS_TOP_TERMINFO_H

/* Returns the type to open the terminal as: $TERM, or else xterm, or NULL if there is no
 * description of either. It may set $TERMINFO. */
const char *gt_terminfo_find(void);

#endif
