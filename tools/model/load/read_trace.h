/* Reads a trace file into the model, and passes what it finds to a visitor. */
#ifndef GT_TOOLS_MODEL_LOAD_READ_TRACE_H
#define GT_TOOLS_MODEL_LOAD_READ_TRACE_H

#include "tools/model/trace.h"

/* Reads the member's whole trace, and returns its summary. If the file is not a readable trace,
 * sets `error` and returns NULL without visiting anything. Read a job's members in their order,
 * because range ids continue from one member to the next. A job may be read any number of times.
 * The job must outlive the trace. */
struct gt_trace *gt_trace_read(struct gt_member *member, const struct gt_visitor *visitor,
                               struct gt_error *error);
/* Does the same with the member's trace already open. The caller closes the reader. */
struct gt_trace *gt_trace_read_from(struct gt_reader *reader, struct gt_member *member,
                                    const struct gt_visitor *visitor);
void gt_trace_free(struct gt_trace *trace);

#endif
