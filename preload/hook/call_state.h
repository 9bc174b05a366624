/* The state of one hooked call. It lives on the hook's stack, and rows know it as `c`. */
#ifndef GT_PRELOAD_HOOK_CALL_STATE_H
#define GT_PRELOAD_HOOK_CALL_STATE_H

#include "preload/hook/api.h"
#include "preload/timing/timer.h"

enum gt_hook_work {
    GT_HOOK_NO_WORK, /* or only captured into a graph */
    GT_HOOK_WORK_ON_KNOWN_STREAM,
    GT_HOOK_WORK_ON_NEW_STREAM,
};

/* While launches may be replayed, a call either shares the GPU with others or has it alone. */
enum gt_hook_claim {
    GT_CLAIM_NONE,
    GT_CLAIM_SHARED,
    GT_CLAIM_ALONE,
};

struct gt_hook_call {
    struct gt_entry *entry;
    bool recording;
    int result;
    enum gt_hook_claim claim;
    /* Runs last, however the call went. `admit` or a row's `before` may set it. */
    void (*finally)(struct gt_hook_call *c);

    enum gt_hook_work work;
    void *stream;
    uint64_t operations;
    struct gt_work_request request; /* `before` may say more here, ahead of gt_hook_queue */
    struct gt_timer timer;          /* its stream is NULL unless it has begun */

    /* From `before` to `after` and `finally`: */
    union {
        struct gt_rec_copy copy;
        struct gt_rec_launch launch;
    };
    uint64_t stream_id;
    struct gt_context **held;
    size_t held_count;
    struct gt_lock *locked;

    struct gt_call_record record;
};

#endif
