/* Chooses the trace's name and creates the file. */
#ifndef GT_PRELOAD_OUTPUT_TRACE_NAME_H
#define GT_PRELOAD_OUTPUT_TRACE_NAME_H

#include <limits.h>
#include <stdint.h>

/* Returns a new, empty file that this process has locked, or -1 with errno set. Either way `path`
 * is the absolute name that was tried last. */
int gt_trace_name_create(uint64_t run, char path[PATH_MAX]);

#endif
