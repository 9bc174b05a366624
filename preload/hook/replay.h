/* Reads hardware counters. The vendor's profiler replays a selected launch several times, and
 * restores the GPU's memory between the passes. That would undo the effects of any other work that
 * ran meanwhile. So the launch first waits for all earlier work, and other threads' calls wait for
 * the launch. */
#ifndef GT_PRELOAD_HOOK_REPLAY_H
#define GT_PRELOAD_HOOK_REPLAY_H

#include "preload/hook/call_state.h"

/* The results of one replayed launch. The arrays stay valid until the next replay. */
struct gt_counts {
    uint64_t passes;
    size_t count;
    const uint64_t *metrics; /* the ids of the metrics' definitions */
    const double *values;
};

/* A vendor's profiler. Only `name_of` may be called by several threads at once. A function that
 * fails reports the cause with gt_replay_give_up. */
struct gt_profiler {
    const char *(*name_of)(void *kernel); /* returns NULL if the name is not known */
    /* Waits for all of the context's work. Returns false on failure, which it does not report. */
    bool (*synchronize)(const struct gt_context *context);
    /* Returns whether the next launch will be measured. If so, `stop` must be called after it. */
    bool (*start)(const struct gt_context *context, unsigned sections, const void *kernel);
    struct gt_counts (*stop)(const struct gt_context *context, bool was_launched);
};

/* While counters are being read, every recorded call begins with this. It takes a shared lock that
 * keeps the call from overlapping a replay, and sets c->claim. Synchronisations and queries take no
 * lock. */
void gt_replay_enter(struct gt_hook_call *c);

/* Releases the lock if the call holds it, and clears c->claim. */
void gt_replay_leave(struct gt_hook_call *c);

/* Call it before a launch whose c->claim is set. Returns whether the launch will be replayed, in
 * which case this function has called gt_timer_begin. */
bool gt_replay_begin(struct gt_hook_call *c, struct gt_stream *stream, const void *kernel);

/* Call it after a replayed launch, and before the call's records are committed. */
void gt_replay_end(struct gt_hook_call *c);

#endif
