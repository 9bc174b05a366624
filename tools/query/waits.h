/* Decides which calls are waits: those that can hold their thread until the GPU has finished
 * something. A wait lasts for the whole of its call. */
#ifndef GT_TOOLS_QUERY_WAITS_H
#define GT_TOOLS_QUERY_WAITS_H

#include "tools/model/trace.h"

enum {
    /* A copy smaller than this counts as small: it takes about as long as a copy of a single
     * byte. */
    GT_SMALL_COPY_BYTES = 64 << 10,
};

/* Whether a call that queues no work is a wait: a synchronisation, or a free that is not ordered by
 * a stream. cudaFree(NULL), with which libraries start the runtime, is none. */
bool gt_call_is_wait(const struct gt_call *call);

/* Whether the call that queued `op` is a wait, such as a blocking copy. It is true for only one
 * operation of a batch. `*last_call` keeps the state for that, and starts at 0 for each trace. */
bool gt_op_is_wait(const struct gt_op *op, uint64_t *last_call);

#endif
