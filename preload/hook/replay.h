/* Reads hardware counters. The vendor's profiler runs a chosen launch several times, and puts the
 * GPU's memory back in between. That would undo whatever else ran meanwhile, so the launch waits
 * for all earlier work, and other threads' calls wait for it. */
#ifndef GT_PRELOAD_HOOK_REPLAY_H
#define GT_PRELOAD_HOOK_REPLAY_H

#include "preload/hook/call_state.h"

/* What one launch gave. It lasts until the next. */
struct gt_counts {
    uint64_t passes;
    size_t count;
    const uint64_t *metrics; /* their definitions */
    const double *values;
};

/* A vendor's. Calls do not overlap, except those of `name_of`. When one fails it says why, with
 * gt_replay_give_up. */
struct gt_profiler {
    const char *(*name_of)(void *kernel); /* or NULL */
    /* Waits for all of the context's work. Returns false, in silence, if that failed. */
    bool (*settle)(const struct gt_context *context);
    /* Returns whether the next launch will be measured. `stop` must then follow. */
    bool (*start)(const struct gt_context *context, unsigned sections, const void *kernel);
    struct gt_counts (*stop)(const struct gt_context *context, bool was_launched);
};

/* The first and last step of each call, while counters are asked for. */
void gt_replay_enter(struct gt_hook_call *c);
void gt_replay_leave(struct gt_hook_call *c);

/* Before a launch that has a claim. Returns whether it is to be replayed; its timer has then begun.
 */
bool gt_replay_begin(struct gt_hook_call *c, struct gt_stream *stream, const void *kernel);

/* After that launch, and before its records are committed. */
void gt_replay_end(struct gt_hook_call *c);

#endif
