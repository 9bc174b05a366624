/* Where a GPU's time went, as one process saw it, and why it was idle before each operation. */
#ifndef GT_TOOLS_ANALYZE_USAGE_H
#define GT_TOOLS_ANALYZE_USAGE_H

#include "tools/base/numbers.h"
#include "tools/query/time_order.h"

/* Each moment counts once, in the first that applies. */
enum gt_use {
    GT_USE_KERNELS,
    GT_USE_COMMUNICATION,
    GT_USE_COPIES,
    /* Idle: */
    GT_USE_STARTUP,
    GT_USE_HOST,
    GT_USE_IN_COPY,
    GT_USE_IN_ALLOC,
    GT_USE_IN_SYNC,
    GT_USE_QUEUED,
    GT_USE_AFTER,
    /* Neither is known: */
    GT_USE_UNTIMED,
    GT_USE_COUNT,
};

struct gt_usage {
    const struct gt_member *member;
    uint64_t gpu; /* its number */
    char *name;
    uint64_t ns[GT_USE_COUNT];
};

enum {
    /* A longer gap is no launch's overhead. */
    GT_LONG_GAP_NS = 100 * 1000
};

/* One place in a program's loop: an operation, and the one before it. */
struct gt_op_pair {
    uint64_t count;
    bool had_long_gap;
};

/* The idle time before an operation. */
struct gt_gap {
    uint64_t ns;
    uint64_t by_use[GT_USE_COUNT];
    uint64_t tracing_ns;           /* about what tracing adds before an operation */
    uint64_t unclaimed_ns;         /* the host's doing, less that, and not yet claimed by a rule */
    const struct gt_op_pair *pair; /* NULL if there are too many */
};

/* Set the first three, and zero the rest. */
struct gt_usages {
    uint64_t begin_ns;
    uint64_t warm_ns;     /* when start-up ends */
    bool warms_up_slowly; /* all idle time until then is start-up, as a framework's is */
    struct gt_gpu_state **gpus;
    size_t gpu_count, gpu_capacity;
    struct gt_idmap threads, pairs;
    uint64_t closed_ns, closed_at_ns; /* outside the windows */
    bool has_opened;
};

/* Takes every event's start. For an operation with a span, it fills `gap`. */
void gt_usages_add(struct gt_usages *usages, const struct gt_event *event, struct gt_gap *gap);

/* The one at that index, as of the trace's end. The caller owns its name. */
struct gt_usage gt_usages_take(const struct gt_usages *usages, size_t index,
                               const struct gt_trace *trace);

void gt_usages_free(struct gt_usages *usages);

#endif
