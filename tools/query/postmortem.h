/*
 * The post-mortem of one process: how it ended, its first error, the call that each thread was in,
 * and how far each stream had got. For a process that is still running, it shows the present state.
 */
#ifndef GT_TOOLS_QUERY_POSTMORTEM_H
#define GT_TOOLS_QUERY_POSTMORTEM_H

#include <stdio.h>

#include "tools/model/trace.h"

/*
 * Tells whether the process is stuck (stuck.h), had a GPU fault, was killed, or ended in a hang.
 */
bool gt_postmortem_wanted(const struct gt_trace *trace);

/* Returns the trace's `failed_wait` if that lasted long enough to be a hang, or else NULL. */
const struct gt_call *gt_failed_hang(const struct gt_trace *trace);
void gt_postmortem_print(FILE *file, const char *path, const struct gt_trace *trace);

/* Whether the trace lacks a part of its run, so that its counts cannot be compared with others'. */
bool gt_trace_is_partial(const struct gt_trace *trace);

#endif
