/* The definitions of one trace (functions, kernels, threads, contexts, streams and so on), looked
 * up by id. The entries of threads, contexts and streams also hold the state that is kept for them
 * while the trace is read.
 *
 * A definition may be missing because its data frame was damaged. A look-up then makes a stand-in
 * named "(unknown)", so it never returns NULL unless its comment says so. */
#ifndef GT_TOOLS_MODEL_SPANS_DEFINITIONS_H
#define GT_TOOLS_MODEL_SPANS_DEFINITIONS_H

#include "formats/util/idmap.h"
#include "tools/model/collective.h"
#include "tools/model/measurement.h"
#include "tools/model/spans/clock.h"
#include "tools/model/spans/estimate.h"
#include "tools/model/spans/plan.h"

struct gt_thread_entry {
    struct gt_thread thread;
    uint64_t last_call; /* the id of the thread's last call that returned */
    /* The thread's last OPEN_CALL; that call has not returned if its id is above `last_call`. */
    struct gt_call open;
    /* The same two for calls of NCCL and RCCL. */
    uint64_t last_collective_call;
    struct gt_call open_collective_call;
    bool is_polling; /* that call is a wait by polling, and ends at the last poll that was recorded
                      */
    uint64_t open_ranges, pushed_ranges;
    uint32_t open_ranges_hash; /* see gt_call.surroundings */
    /* The thread's open push/pop ranges, as "step/log"; set only if the visitor wants places. */
    const char *path;
};

/* A FIFO queue of work; work.h has its functions. */
struct gt_work_queue {
    struct gt_work *first, *last;
    size_t count;
};

/* Events and stamps read different clocks, and have different overheads. */
struct gt_mark_timing {
    struct gt_constants constants;
    struct gt_clock clock;
};

struct gt_context_entry {
    struct gt_context context;
    struct gt_mark_timing events, stamps;
    /* The fields below belong to the timeline (timeline.h). */
    struct gt_work_queue marked; /* work that has its end mark, and waits for an anchor */
    /* Work that was not timed, and that waits for similar work to be timed. */
    struct gt_work_queue untimed;
    /* The head of a list of the streams that have work which no call has waited for. */
    struct gt_stream_entry *first_unwaited;
    uint64_t flushed_ns; /* the `until_ns` of the last flush */
};

struct gt_stream_entry {
    struct gt_stream stream;
    struct gt_context_entry *context;
    struct gt_stream_work *pending; /* owned by the timeline; NULL until it first uses the stream */
    struct gt_stream_entry *next_unwaited;
};

struct gt_definitions *gt_definitions_new(struct gt_member *member);
void gt_definitions_free(struct gt_definitions *definitions);

/* Adds a definition's record, except a NODE. A record whose id is already defined is ignored, since
 * later segments repeat definitions. The exceptions are an id that has only a stand-in, and an
 * incomplete plan. */
void gt_definitions_add(struct gt_definitions *definitions, const struct gt_record *record);

const struct gt_function *gt_definitions_function(struct gt_definitions *definitions, uint64_t id);
const struct gt_kernel *gt_definitions_kernel(struct gt_definitions *definitions, uint64_t id);
const struct gt_metric *gt_definitions_metric(struct gt_definitions *definitions, uint64_t id);
struct gt_thread_entry *gt_definitions_thread(struct gt_definitions *definitions, uint64_t id);
struct gt_context_entry *gt_definitions_context(struct gt_definitions *definitions, uint64_t id);
struct gt_stream_entry *gt_definitions_stream(struct gt_definitions *definitions, uint64_t id);
const struct gt_domain *gt_definitions_domain(struct gt_definitions *definitions, uint64_t id);
const struct gt_communicator *gt_definitions_communicator(struct gt_definitions *definitions,
                                                          uint64_t id);

/* Adds a NODE record to its plan. `place` is where the node was made, or NULL if that is unknown.
 */
void gt_definitions_add_node(struct gt_definitions *definitions, const struct gt_rec_node *node,
                             const struct gt_place *place);

/* Returns what a plan's node ran in a launch that was made by this call, on this stream. */
struct gt_op gt_definitions_node_op(struct gt_definitions *definitions, const struct gt_op *node,
                                    const struct gt_call *call, const struct gt_stream *stream);

/* Returns NULL if the plan is missing. */
struct gt_plan *gt_definitions_plan(struct gt_definitions *definitions, uint64_t id);

/* Returns NULL for id 0, which means success. */
const struct gt_result *gt_definitions_result(struct gt_definitions *definitions, uint64_t id);

/* Iterates over the definitions of one type, in no particular order. Start with `*position` at 0.
 * Returns NULL after the last. */
void *gt_definitions_next(const struct gt_definitions *definitions, enum gt_record_type type,
                          size_t *position);

/* Brings up to date the trace's `devices`, `contexts`, `streams`, `threads`, `domains` and
 * `communicators`. */
void gt_definitions_list(const struct gt_definitions *definitions, struct gt_trace *trace);

/* A segment repeats each definition before its first use. So one that recent segments lack is
 * *stale*: it is out of use, and would come again if it were needed. The functions below reuse the
 * entries of stale threads, streams and plans. An entry is never freed and keeps its type, and a
 * stream's keeps its context, so a pointer that outlives its definition is safe to follow. */

/* Notes that a segment has begun. Returns whether there are enough entries to recycle some. */
bool gt_definitions_begin_segment(struct gt_definitions *definitions);

/* `definition` is a gt_thread, a gt_stream_entry or a gt_plan. The first also takes NULL. */
void gt_definitions_keep(const struct gt_definitions *definitions, const void *definition);
bool gt_definitions_is_stale(const struct gt_definitions *definitions, const void *definition);

/* Forgets the stale definitions, except threads that are in a call or a range. */
void gt_definitions_recycle(struct gt_definitions *definitions);

/* Copies `text` to `name`, which must be zeroed and one byte longer than the text. A NUL byte in
 * the text becomes '?', so that it does not end the name early. */
void gt_name_fill(char *name, struct gt_text text);

#endif
