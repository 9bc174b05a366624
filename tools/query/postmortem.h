/* Where a process stood when it died or faulted, or where it stands now. */
#ifndef GT_TOOLS_QUERY_POSTMORTEM_H
#define GT_TOOLS_QUERY_POSTMORTEM_H

#include <stdio.h>

#include "tools/model/trace.h"

bool gt_postmortem_wanted(const struct gt_trace *trace);
void gt_postmortem_print(FILE *file, const char *path, const struct gt_trace *trace);

#endif
