/* Turns the launches of graphs whose nodes were not timed into GT_IN_GRAPH operations that have
 * estimated times (node_profile.h).
 *
 * One operation for each node of each launch would be far too many. So launches wait in runs: those
 * of one plan and executable that the visitor need not tell apart. A run ends when the next sample
 * arrives or when it is full, and then gives one operation for each group of nodes. */
#ifndef GT_TOOLS_MODEL_SPANS_GRAPH_RUNS_H
#define GT_TOOLS_MODEL_SPANS_GRAPH_RUNS_H

#include "tools/model/spans/saved_work.h"

/* The caller sets the first three fields, and zeroes the rest. */
struct gt_graph_runs {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_typical *typical;
    struct gt_idmap graphs; /* by plan and executable */
    size_t open_runs;
    size_t sampled_groups; /* the groups of nodes in all the graphs that have samples */
    double *ns;            /* scratch array, for each group of nodes */
    size_t ns_capacity;
};

/* Adds a launch whose nodes were not timed. Its plan must be gt_plan_is_estimable. `saved` is
 * NULL except in a saved part. */
void gt_graph_runs_add(struct gt_graph_runs *runs, struct gt_plan *plan, const struct gt_op *launch,
                       struct gt_saved_work *saved);

/* Adds a launch in which node `i` of the plan had the span `spans[i]`. */
void gt_graph_runs_add_sample(struct gt_graph_runs *runs, struct gt_plan *plan,
                              const struct gt_op *launch, const struct gt_span *spans,
                              struct gt_saved_work *saved);

/* Ends all runs now, from the samples so far. */
void gt_graph_runs_flush(struct gt_graph_runs *runs);

/* After gt_graph_runs_flush, forgets the graphs whose plans are stale (definitions.h). */
void gt_graph_runs_forget_stale(struct gt_graph_runs *runs);

/* Ends all runs, and frees the memory. */
void gt_graph_runs_finish(struct gt_graph_runs *runs);

#endif
