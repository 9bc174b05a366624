/* What the timeline does for a trace that is still growing. Pending work normally waits for later
 * records, which make its time more exact. In a running process those may be long in coming, so a
 * flush resolves the work with what is known.
 *
 * `streams` is the head of the timeline's list of streams. */
#ifndef GT_TOOLS_MODEL_SPANS_FLUSH_H
#define GT_TOOLS_MODEL_SPANS_FLUSH_H

#include "tools/model/spans/resolve.h"

/* Resolves the work that has ended by `until_ns`, as far as can be told. With `host_waits`, a call
 * has long been waiting for the GPU, so untimed work may be what it waits for, and is kept. Returns
 * how much work left the contexts' `untimed` queues. */
size_t gt_flush_work(struct gt_span_resolver *resolver, struct gt_stream_work *streams,
                     uint64_t until_ns, bool host_waits);

/* Returns when the oldest operation that has not been visited was queued, or UINT64_MAX. It leaves
 * out the nodes of graphs, and a stream that has stopped while others go on. */
uint64_t gt_flush_oldest_ns(const struct gt_span_resolver *resolver,
                            const struct gt_stream_work *streams);

/* Returns a stream's `due_ns`, for its gt_stream_end. */
uint64_t gt_flush_due_ns(const struct gt_span_resolver *resolver,
                         const struct gt_stream_work *pending);

/* Returns the state that a stream would have if the trace ended now, and resolves nothing. */
struct gt_stream_end gt_flush_stream_state(const struct gt_span_resolver *resolver,
                                           const struct gt_stream_work *pending);

/* Takes all the work that was queued by `queued_ns` to have finished soon after. */
void gt_flush_assume_finished(struct gt_stream_work *streams, uint64_t queued_ns);

/* Calls gt_definitions_recycle, after letting go of whatever refers to the stale definitions. */
void gt_flush_definitions(struct gt_span_resolver *resolver, struct gt_stream_work *streams);

#endif
