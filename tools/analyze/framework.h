/* Tells which framework drives the GPU in a Python process, so that a remedy can use its terms. */
#ifndef GT_TOOLS_ANALYZE_FRAMEWORK_H
#define GT_TOOLS_ANALYZE_FRAMEWORK_H

#include "tools/model/trace.h"

enum gt_framework {
    GT_FRAMEWORK_NONE,   /* the program is not in Python */
    GT_FRAMEWORK_PYTHON, /* it is, with no framework that gtrace knows */
    GT_FRAMEWORK_PYTORCH,
    GT_FRAMEWORK_JAX,
    GT_FRAMEWORK_CUPY,
    GT_FRAMEWORK_COUNT,
};

/* A process may use several frameworks, as a JAX program does with PyTorch's DataLoader. So each
 * place that queues GPU work has one vote. A zeroed value has no votes. */
struct gt_framework_votes {
    struct gt_idmap places;
    uint64_t counts[GT_FRAMEWORK_COUNT];
};

void gt_framework_votes_add(struct gt_framework_votes *votes, const struct gt_place *place);

/* Returns the framework with most votes, or GT_FRAMEWORK_PYTHON if there are none. */
enum gt_framework gt_framework_votes_winner(const struct gt_framework_votes *votes);

void gt_framework_votes_free(struct gt_framework_votes *votes);

#endif
