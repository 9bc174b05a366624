/* Finds where a process's start-up ends. A program launches most of its kernels for the first time
 * during start-up. So start-up is taken to end at the last launch of a new kernel or graph within
 * the first half of all launches. It ends sooner if there is a long run of launches with nothing
 * new. */
#ifndef GT_TOOLS_QUERY_WARMUP_H
#define GT_TOOLS_QUERY_WARMUP_H

#include "tools/model/trace.h"

struct gt_milestone {
    uint64_t launches; /* how many launches came before this point */
    uint64_t time_ns;
};

/* A zeroed value is ready for use. */
struct gt_warmup {
    uint64_t launches;
    struct gt_idmap seen;
    /* The first launch of each kernel or graph, in order. */
    struct gt_milestone *firsts;
    size_t count, capacity;
};

/* Counts a launch, and returns whether `op` is the first launch of its kernel or graph. */
bool gt_warmup_add(struct gt_warmup *warmup, const struct gt_op *op);

/* Returns the end of start-up, or zeros if nothing was launched. */
struct gt_milestone gt_warmup_end(const struct gt_warmup *warmup);

void gt_warmup_free(struct gt_warmup *warmup);

#endif
