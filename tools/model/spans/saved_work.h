/* What a saved part says about a piece of work. The times of work depend on work long before and
 * after it, which the part does not hold. So `gtrace save` stores what it found in the whole trace:
 * a SPAN record for each piece of work, and NODE_TIMES records with the samples of each graph. */
#ifndef GT_TOOLS_MODEL_SPANS_SAVED_WORK_H
#define GT_TOOLS_MODEL_SPANS_SAVED_WORK_H

#include "tools/model/spans/node_profile.h"

/* The NODE_TIMES records that together give one state of a graph's samples. */
struct gt_node_times {
    struct gt_rec_node_times *rows;
    size_t count, capacity;
};

struct gt_saved_work {
    enum gt_quality quality;
    bool is_over; /* it was known to have finished */
    bool has_run_before;
    /* The span or, for a quality that has none, the inferred span. Both are 0 if there is neither.
     */
    uint64_t start_ns, end_ns;
    uint64_t inferred_ns, staging_ns, staging_delay_ns;
    /* For a graph's first launch in the part, its samples until then. For its last, its samples
     * once the next had been taken. */
    struct gt_node_times before, after;
};

/* A graph's samples at some moment, as gt_visitor.graph_samples gets them. */
struct gt_graph_samples {
    const void *graph; /* the same for all launches that share samples */
    struct gt_plan *plan;
    const struct gt_node_samples *samples;
    const struct gt_typical *typical;
};

struct gt_saved_work *gt_saved_work_new(const struct gt_rec_span *record);
void gt_saved_work_add_times(struct gt_saved_work *saved, const struct gt_rec_node_times *record);
void gt_saved_work_free(struct gt_saved_work *saved);

/* `saved` may be NULL. */
static inline bool gt_saved_work_has_span(const struct gt_saved_work *saved) {
    return saved && saved->quality < GT_UNTIMED;
}

/* Gives `span` the saved times, and a single operation its saved staging. */
void gt_saved_work_apply(const struct gt_saved_work *saved, struct gt_op *op, struct gt_span *span);

/* Returns the samples as records, whose `call` and `is_after` are left for the caller to set. For a
 * graph with no sample, they hold the times of similar work. */
struct gt_node_times gt_node_times_of(const struct gt_graph_samples *source);

/* Does the reverse. Does nothing if the records do not fit the plan. */
void gt_node_times_restore(const struct gt_node_times *times, struct gt_plan *plan,
                           struct gt_node_samples *samples, struct gt_typical *typical);

#endif
