/* The steps that every hook goes through. */
#ifndef GT_PRELOAD_HOOK_CALL_H
#define GT_PRELOAD_HOOK_CALL_H

#include "preload/hook/resolve.h"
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

/* Returns the function to forward to. */
void *gt_hook_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                    const void *frame);
void gt_hook_forward(struct gt_hook_call *c);

/* Before the call, where a wait for the GPU hides what it costs. */
void gt_hook_add_stack(struct gt_hook_call *c);

/* Returns whether the call is being recorded and succeeded. After a failure nothing calls the
 * vendor's library, which keeps HIP's last error intact. */
bool gt_hook_returned(struct gt_hook_call *c, int result);
int gt_hook_leave(struct gt_hook_call *c);

/* For a hook that records nothing. Between the two, errno is the program's. */
void *gt_hook_pass(struct gt_entry *entry, struct gt_route route);
void gt_hook_passed(void);

/* All of the hook for a vendor's function that starts or stops the profiler. */
int gt_hook_switch_profiler(struct gt_entry *entry, struct gt_route route, bool start);

/* Before the call: it will queue this many operations on the stream. */
void gt_hook_queue(struct gt_hook_call *c, void *stream, uint64_t flags, uint64_t operations);

/* The same in two steps. The first gives the stream, if the second is needed. */
struct gt_stream *gt_hook_prepare(struct gt_hook_call *c, void *stream, uint64_t flags,
                                  uint64_t operations);
void gt_hook_begin(struct gt_hook_call *c, struct gt_stream *stream);

/* After it: room for one of them, or NULL if they were only captured. */
struct gt_record *gt_hook_add_operation(struct gt_hook_call *c, enum gt_record_type type);

#endif
