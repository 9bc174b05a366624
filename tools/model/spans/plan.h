/* What is inside the graphs that a trace launches. */
#ifndef GT_TOOLS_MODEL_SPANS_PLAN_H
#define GT_TOOLS_MODEL_SPANS_PLAN_H

#include "formats/util/idmap.h"
#include "tools/model/trace.h"

struct gt_node {
    const struct gt_op *op; /* without a call, stream or span */
    uint32_t start_mark, end_mark;
};

struct gt_plan {
    uint64_t flags; /* gt_plan_flag */
    uint64_t expected_nodes, marks;
    struct gt_node *nodes;
    size_t count, capacity;
    uint64_t last_node; /* its id */
    /* Launches whose nodes got no spans of their own, and the newest of them: */
    uint64_t whole_launches;
    struct gt_call call;
    const struct gt_stream *stream;
    struct gt_plan *next_launched;
};

/* For its definition, and each restatement, which its nodes follow. */
void gt_plan_define(struct gt_plan *plan, const struct gt_rec_plan *record);

/* A program that updates a graph has many plans with mostly the same nodes. `shared` owns one copy
 * of each operation. */
void gt_plan_add(struct gt_plan *plan, struct gt_idmap *shared, const struct gt_rec_node *record,
                 const struct gt_op *op);

/* Whether every node is known, and has its marks among that many. */
bool gt_plan_fits(const struct gt_plan *plan, size_t marks);

#endif
