/* Gives work its span, or its reason for having none, and hands on its operations. Each function
 * also takes the work off its lane and recycles it. */
#ifndef GT_TOOLS_MODEL_SPANS_RESOLVE_H
#define GT_TOOLS_MODEL_SPANS_RESOLVE_H

#include "tools/model/spans/stream_work.h"

/* Set the first two; the rest starts as zeros. */
struct gt_span_resolver {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_works works;
    struct gt_typical typical;
    bool wants_typical;
    struct gt_plan *first_launched;
    struct gt_work *newest; /* NULL once it is recycled */
    double *weights;
    size_t weight_capacity;
};

/* For work with its end mark. The chain that it ends, and any before it that was never ended, go
 * with it. */
void gt_span_resolve_marked(struct gt_span_resolver *settler, struct gt_work *work);

/* For work that will get no mark. Where that was by choice, its time is inferred. */
void gt_span_resolve_untimed(struct gt_span_resolver *settler, struct gt_work *work);

void gt_span_resolve_unfinished(struct gt_span_resolver *settler, struct gt_work *work);

/* Whether a call waited for the work, or later work on its stream has finished. */
bool gt_work_is_over(const struct gt_work *work);

/* Hands on what ran inside graphs that were one span, and frees the settler's memory. */
void gt_span_resolver_finish(struct gt_span_resolver *settler);

#endif
