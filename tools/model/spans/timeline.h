/* Turns the readings in a trace into spans: the start and end of each GPU operation, on the host's
 * clock. This file is the way into spans/; docs/accuracy.md describes the method for users.
 *
 * Three kinds of record go in:
 * - Work is all that one call queued on a stream: usually one operation, sometimes a batch.
 * - A mark is the GPU's time at a point in the stream. Timed work has an end mark, which the
 *   library reads later, so the mark's record may come long after the work's. Work has a start mark
 *   too where the previous end mark would not show when it could begin.
 * - An anchor is a paired reading of a context's GPU clock and the host's clock. A mark is an
 *   event or a stamp, and each kind has its own clock and anchors.
 *
 * Timed work passes through these steps:
 * 1. A WORK record makes a gt_work (work.h), which joins its stream's pending work (stream_work.h).
 *    The operation records that follow fill it in (operation.h). The first synchronizing call that
 *    waits for the work gives it a deadline, which its span may not pass.
 * 2. When its end mark arrives, the work joins its context's `marked` queue. It stays there until
 *    an anchor later than the mark has arrived, so that the mark's host time can be interpolated
 *    between two anchors (clock.h), or until the trace ends.
 * 3. The resolver (resolve.h) collects the readings around the work, estimate.h (or copies.h) turns
 * them into a span, and the operations go to the visitor. The gt_work is then recycled, so memory
 * holds only work that is still pending.
 *
 * Each operation leaves with a quality:
 * - GT_MEASURED: it has a span of its own, from marks.
 * - GT_GROUPED: it has a share of one measured span. A batch shares its span by bytes, and a chain
 *   of dependent launches by what each kernel took when it was timed alone.
 * - GT_ESTIMATED: it has a span, but the readings were disturbed or cannot show all of it. See
 *   gt_span's `doubtful` and `is_modelled`.
 * - GT_INFERRED: it was not timed, for whatever reason, or its readings were lost. It has no span,
 *   only the duration of similar work that was timed (typical.h). A visitor can ask where it
 *   probably ran (inferred_spans.h).
 * - GT_UNTIMED: it has neither span nor duration, because no similar work was timed either.
 * - GT_UNFINISHED: the trace ended while its end mark, or that of earlier work on its stream, was
 *   still awaited, and nothing else shows that it finished.
 * - GT_IN_GRAPH: it stands for nodes of a graph, in launches that were not timed node by node.
 *   Usually it has their estimated time, for a run of launches (graph_runs.h). If the plan allows
 *   no estimate, one operation at the end counts a node's runs in all of those launches. */
#ifndef GT_TOOLS_MODEL_SPANS_TIMELINE_H
#define GT_TOOLS_MODEL_SPANS_TIMELINE_H

#include "tools/model/spans/batches.h"

struct gt_timeline *gt_timeline_new(struct gt_trace *trace, const struct gt_visitor *visitor);

/* Adds a WORK record. `call` is the last CALL record before it. Records must be added to the
 * timeline in the order of the trace. */
void gt_timeline_add_work(struct gt_timeline *timeline, const struct gt_rec_work *record,
                          const struct gt_call *call);

/* Adds a LAUNCH, COPY, FILL, PREFETCH or GRAPH record to the work of its call. */
void gt_timeline_add_operation(struct gt_timeline *timeline, const struct gt_record *record);

/* Adds a MARK or STAMP record to the work of its call, and resolves any work that is then
 * ready. */
void gt_timeline_add_mark(struct gt_timeline *timeline, const struct gt_record *record);

/* Handles ANCHOR, STAMP_ANCHOR, GAP, SIGNAL, WAIT, SYNC and LIFE records, and ignores all others.
 */
void gt_timeline_add_other(struct gt_timeline *timeline, const struct gt_record *record,
                           const struct gt_call *call);

/* Returns what takes the records of collectives. */
struct gt_batches *gt_timeline_batches(struct gt_timeline *timeline);

/* These five serve a trace that is still growing; see flush.h. The snapshot fills in the trace's
 * `stream_ends`. */
void gt_timeline_flush(struct gt_timeline *timeline, uint64_t until_ns, bool host_waits);
uint64_t gt_timeline_oldest_ns(const struct gt_timeline *timeline);
void gt_timeline_snapshot(struct gt_timeline *timeline);
void gt_timeline_assume_finished(struct gt_timeline *timeline);
void gt_timeline_recycle_definitions(struct gt_timeline *timeline);

/* Resolves all work that is still pending, fills in the trace's `stream_ends`, and frees the
 * timeline. */
void gt_timeline_finish(struct gt_timeline *timeline);

#endif
