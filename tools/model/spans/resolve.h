/* Resolves pending work: gives it a span, or a reason for having none, and passes its operations to
 * the visitor. timeline.c decides when each piece of work is resolved. Each gt_span_resolve_*
 * function also removes the work from its stream and recycles it, so the caller must not use the
 * work afterwards. */
#ifndef GT_TOOLS_MODEL_SPANS_RESOLVE_H
#define GT_TOOLS_MODEL_SPANS_RESOLVE_H

#include "tools/model/spans/batches.h"
#include "tools/model/spans/copies.h"
#include "tools/model/spans/graph_runs.h"
#include "tools/model/spans/inferred_spans.h"
#include "tools/model/spans/stream_work.h"

struct gt_span_resolver {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_works works;
    struct gt_typical typical;
    struct gt_copies copies;
    struct gt_batches batches;
    struct gt_inferred_spans *inferred_spans; /* NULL unless the visitor has `infers_spans` */
    /* Whether every measured duration is added to `typical`. That takes time, so until a trace
     * shows the need, only those that gt_typical_wants are. */
    bool tracks_durations;
    struct gt_plan *first_launched; /* list of the plans whose `whole_launches` is above 0 */
    struct gt_graph_runs graph_runs;
    struct gt_span *node_spans; /* scratch array: the span of each node of a graph */
    size_t node_span_capacity;
    struct gt_work *newest; /* the work of the last WORK record; NULL once that is recycled */
    double *weights;        /* scratch array: the weight of each member of a chain */
    size_t weight_capacity;
};

/* Sets up a zeroed resolver. */
void gt_span_resolver_begin(struct gt_span_resolver *resolver, struct gt_trace *trace,
                            const struct gt_visitor *visitor);

/* Resolves work whose end mark has arrived. If the work ends a chain, the whole chain is resolved.
 * Any chain directly before it that never got an end mark is resolved too, without spans. */
void gt_span_resolve_marked(struct gt_span_resolver *resolver, struct gt_work *work);

/* Resolves work that will get no mark. Its duration is inferred from similar work, if any was
 * timed. */
void gt_span_resolve_untimed(struct gt_span_resolver *resolver, struct gt_work *work);

/* Resolves work that had not finished when the trace ended. */
void gt_span_resolve_unfinished(struct gt_span_resolver *resolver, struct gt_work *work);

/* Whether the work is known to have finished: it has its end mark, a call waited for it, or later
 * work on its stream has finished. */
bool gt_work_is_over(const struct gt_work *work);

/* Passes the GT_IN_GRAPH operations of the launches so far to the visitor. */
void gt_span_resolver_flush_graphs(struct gt_span_resolver *resolver);

/* Passes the last GT_IN_GRAPH operations to the visitor, and frees the resolver's memory. All work
 * must have been resolved. */
void gt_span_resolver_finish(struct gt_span_resolver *resolver);

#endif
