/* Chooses the trace's name and creates the file. */
#ifndef GT_PRELOAD_OUTPUT_TRACE_NAME_H
#define GT_PRELOAD_OUTPUT_TRACE_NAME_H

#include <limits.h>
#include <stdint.h>

/* Creates an empty trace file under the first free name, locks it with flock, and returns its
 * descriptor, or -1 with errno set. Either way, `path` is set to the last name that was tried. With
 * gt_config.force, a file from an earlier run is replaced. `run` is this process's gt_run_id. */
int gt_trace_name_create(uint64_t run, char path[PATH_MAX]);

#endif
