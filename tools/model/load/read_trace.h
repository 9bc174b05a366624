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

/* The steps of gt_trace_read, for a trace that is still growing. The visitor must outlive the
 * model. */
struct gt_model *gt_model_new(struct gt_member *member, const struct gt_visitor *visitor);

/* Adds the reader's records until it has no more, or until the trace's `last_ns` has passed
 * `until_ns`. Returns true in the second case. */
bool gt_model_feed(struct gt_model *model, struct gt_reader *reader, uint64_t until_ns);

/* Visits the operations that have ended by `until_ns`, though they would wait for later records
 * (spans/flush.h). The records up to that time must have been added. */
void gt_model_flush(struct gt_model *model, uint64_t until_ns);

/* For a reader that fell behind --max-size. The data frames that it missed may have ended any call,
 * work or allocation, and the next segment repeats the calls and allocations that go on. */
void gt_model_skip_missed(struct gt_model *model);

/* Returns when the oldest operation that has not been visited was queued, or UINT64_MAX. */
uint64_t gt_model_oldest_ns(const struct gt_model *model);

/* Both return the summary so far. In the first, the lists and the names that the program gave are
 * not up to date, and `command` may be NULL. In the second they are, until the next feed. */
const struct gt_trace *gt_model_trace(const struct gt_model *model);
const struct gt_trace *gt_model_snapshot(struct gt_model *model, const struct gt_file_state *file);

/* Visits all that is left, frees the model, and returns the summary for gt_trace_free. */
struct gt_trace *gt_model_finish(struct gt_model *model, const struct gt_file_state *file);

#endif
