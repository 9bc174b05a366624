/* Finds the GPU code in a file that the user names: a program, library, object, archive or wheel,
 * or a bare container or code object. */
#ifndef GT_TOOLS_INSPECT_HOST_H
#define GT_TOOLS_INSPECT_HOST_H

#include "tools/inspect/search.h"

void gt_search_file(struct gt_search *search, const char *path);

#endif
