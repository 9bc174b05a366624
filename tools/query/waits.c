#include "tools/query/waits.h"

#include <string.h>

bool gt_call_is_wait(const struct gt_call *call) {
    const char *name = call->function->name;
    if (call->function->kind != GT_CALL_FREE) {
        return call->function->kind == GT_CALL_SYNC;
    }
    return call->has_freed && !strstr(name, "Async") && !strstr(name, "MemAddressFree") &&
           !strstr(name, "MemRelease");
}

/* `call_may_have_waited` is also set for work that can merely begin during its call: a graph, a
 * prefetch, and on HIP a copy of pinned memory or a memset of device memory. */
static bool blocks_host(const struct gt_op *op) {
    switch (op->kind) {
    case GT_OP_KERNEL:
        return !op->is_replayed;
    case GT_OP_COPY:
        return op->is_blocking_call || op->from_kind == GT_MEMORY_PAGEABLE ||
               op->to_kind == GT_MEMORY_PAGEABLE || op->direction == GT_COPY_HOST_TO_HOST;
    case GT_OP_FILL:
        return op->to_kind != GT_MEMORY_DEVICE;
    default:
        return false;
    }
}

bool gt_op_is_wait(const struct gt_op *op, uint64_t *last_call) {
    if (!op->call_may_have_waited || op->call.id == *last_call || !blocks_host(op)) {
        return false;
    }
    *last_call = op->call.id;
    return true;
}
