/* Puts untimed work on the timeline, for a visitor that has `infers_spans`. docs/accuracy.md
 * describes the method for users.
 *
 * Work starts once its call has queued it, its stream has finished the earlier work, and the events
 * that the stream waits for have happened. It lasts for its inferred duration. The errors of those
 * durations would add up, so each stream's untimed work is held as a backlog (backlog.h) until a
 * reading bounds it: the start of timed work on the stream, or the return of a call that waited.
 *
 * The resolver finishes with work in no fixed order, but this has to follow the order of the calls.
 * So the work and the waits stand in one queue, whose front advances as its work is resolved. */
#ifndef GT_TOOLS_MODEL_SPANS_INFERRED_SPANS_H
#define GT_TOOLS_MODEL_SPANS_INFERRED_SPANS_H

#include "tools/model/spans/work.h"

struct gt_inferred_spans *gt_inferred_spans_new(struct gt_definitions *definitions,
                                                const struct gt_visitor *visitor);

/* Adds new work, and sets its `turn`. That is NULL again if the work stays pending for so long that
 * the queue has to go on without it. */
void gt_inferred_spans_add_work(struct gt_inferred_spans *spans, struct gt_work *work);

/* Handles the SIGNAL, WAIT, SYNC and LIFE records of `call`, and ignores all others. */
void gt_inferred_spans_add_detail(struct gt_inferred_spans *spans, const struct gt_record *record,
                                  const struct gt_call *call);

/* Takes the next operation of work that has a `turn` and no span. It goes to the visitor later. */
void gt_inferred_spans_hold(struct gt_inferred_spans *spans, const struct gt_work *work,
                            const struct gt_op *op);

/* Call this when work that has a `turn` is resolved, with or without a span. */
void gt_inferred_spans_resolve(struct gt_inferred_spans *spans, const struct gt_work *work);

/* Passes on the operations that are expected to have ended by `until_ns`, without waiting for a
 * reading, or for pending work of other streams. If `host_waits`, a reading is to come, so only the
 * latter is done. The first of a stream's other operations goes to the visitor's `running`. */
void gt_inferred_spans_flush(struct gt_inferred_spans *spans, uint64_t until_ns, bool host_waits);

/* Returns when the oldest operation that is held was queued, or UINT64_MAX if there is none. */
uint64_t gt_inferred_spans_oldest_ns(const struct gt_inferred_spans *spans);

/* Passes the operations that are still held to the visitor, and frees `spans`. All work must have
 * been resolved. */
void gt_inferred_spans_finish(struct gt_inferred_spans *spans);

#endif
