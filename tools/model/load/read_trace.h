/* Reads a trace file into the model, and passes what it finds to a visitor. */
#ifndef GT_TOOLS_MODEL_LOAD_READ_TRACE_H
#define GT_TOOLS_MODEL_LOAD_READ_TRACE_H

#include "tools/model/trace.h"

/* Returns NULL, before anything is visited, if the file is no readable trace. A job's members are
 * read in their order, any number of times. The job must outlive the trace. */
struct gt_trace *gt_trace_read(struct gt_member *member, const struct gt_visitor *visitor,
                               struct gt_error *error);
void gt_trace_free(struct gt_trace *trace);

#endif
