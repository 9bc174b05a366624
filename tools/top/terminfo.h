/* Finds a terminal's description where ncurses does not. An ncurses looks only in the directories
 * that it was built with, and conda's, which the packages include, also expects another layout in
 * them than the distributions use. */
#ifndef GT_TOOLS_TOP_TERMINFO_H
#define GT_TOOLS_TOP_TERMINFO_H

#include <stdbool.h>

/* Looks for the description in the user's and the distributions' directories. If it is there, this
 * hands it to ncurses through $TERMINFO, and returns true. */
bool gt_terminfo_offer(const char *terminal);

#endif
