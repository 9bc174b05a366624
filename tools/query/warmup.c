#include "tools/query/warmup.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

enum {
    LONG_RUN = 10000
};

bool gt_warmup_add(struct gt_warmup *warmup, const struct gt_op *op) {
    if ((!op->kernel && op->kind != GT_OP_GRAPH) || op->quality == GT_IN_GRAPH ||
        op->is_within_launch) {
        return false;
    }
    uint64_t key = op->kernel ? (uintptr_t)op->kernel : op->graph_handle;
    bool is_first = !op->has_run_before && !gt_idmap_get(&warmup->seen, key);
    /* A saved part that begins with a repeat is taken to begin after start-up. */
    warmup->launches += !warmup->launches && op->has_run_before ? LONG_RUN + 1 : 0;
    if (is_first) {
        gt_put(&warmup->seen, key, warmup);
        warmup->firsts = gt_reserve(warmup->firsts, &warmup->capacity, warmup->count + 1,
                                    sizeof *warmup->firsts);
        warmup->firsts[warmup->count++] =
            (struct gt_milestone){.launches = warmup->launches, .time_ns = op->start_ns};
    }
    warmup->launches++;
    return is_first;
}

struct gt_milestone gt_warmup_end(const struct gt_warmup *warmup) {
    struct gt_milestone end = {0};
    for (size_t i = 0; i < warmup->count; i++) {
        struct gt_milestone first = warmup->firsts[i];
        if (2 * first.launches >= warmup->launches || first.launches - end.launches > LONG_RUN) {
            break;
        }
        end = (struct gt_milestone){.launches = first.launches,
                                    .time_ns =
                                        first.time_ns > end.time_ns ? first.time_ns : end.time_ns};
    }
    return end;
}

void gt_warmup_free(struct gt_warmup *warmup) {
    gt_idmap_clear(&warmup->seen, NULL);
    free(warmup->firsts);
}
