#include "preload/hook/stack_policy.h"

#include "preload/base/config.h"

/* A pause is a gap of at least this long between two launches of a thread. */
#define PAUSE_NS (100 * GT_US)
#define LONG_PAUSE_NS (10 * GT_MS)

enum {
    /* MAX_LAUNCH_INTERVAL and PAUSE_INTERVAL are odd, so that a loop which alternates between two
     * lines of code gets stacks from both lines. */
    MAX_LAUNCH_INTERVAL = 509,
    PAUSE_INTERVAL = 13,
    FIRST_PAUSES = 64, /* the launches after this many pauses all get a stack */
    /* Calls of these kinds always get a stack. */
    STACK_KINDS = 1 << GT_CALL_ALLOC | 1 << GT_CALL_FREE | 1 << GT_CALL_SYNC,
};

/* Returns whether this launch gets a stack. A kernel's first launch always gets one elsewhere, but
 * that may be a warm-up from a different line of code. So this picks launches at an interval that
 * doubles up to a limit. It also picks some of the launches that follow a pause, because `gtrace
 * analyze` attributes idle GPU time to them. */
static bool is_launch_sampled(struct gt_thread *thread, uint64_t now_ns) {
    uint64_t gap_ns = now_ns - thread->last_launch_ns;
    thread->last_launch_ns = now_ns;
    if (++thread->launches >= thread->next_stack_launch) {
        uint64_t interval =
            thread->launches < MAX_LAUNCH_INTERVAL ? thread->launches | 1 : MAX_LAUNCH_INTERVAL;
        thread->next_stack_launch = thread->launches + interval;
        return true;
    }
    if (gap_ns < PAUSE_NS) {
        return false;
    }
    thread->pauses++;
    return thread->pauses <= FIRST_PAUSES || gap_ns >= LONG_PAUSE_NS ||
           thread->pauses % PAUSE_INTERVAL == 0;
}

bool gt_stack_policy_wants(const struct gt_call_record *call, enum gt_call_kind kind) {
    bool is_launch = kind == GT_CALL_LAUNCH || kind == GT_CALL_GRAPH;
    return (is_launch && is_launch_sampled(call->thread, call->start_ns)) ||
           (STACK_KINDS >> kind & 1) || GT_LOAD_RELAXED(gt_config.backtrace) == GT_BACKTRACE_ALL;
}
