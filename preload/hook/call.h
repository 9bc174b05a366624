/* The steps that every hook goes through. A hook that records its call runs gt_hook_enter, the
 * row's `before`, gt_hook_before_forward, the real function, gt_hook_returned, the row's `after`,
 * and gt_hook_leave. The macros in define.h write that sequence. */
#ifndef GT_PRELOAD_HOOK_CALL_H
#define GT_PRELOAD_HOOK_CALL_H

#include "preload/hook/call_state.h"
#include "preload/hook/resolve.h"

/* Initialises `c`, decides whether the call is recorded, and raises gt_reentry_depth until
 * gt_hook_leave. `frame` is the hook's stack frame. Returns the real function, or NULL if no
 * library has it. */
void *gt_hook_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                    const void *frame);

/* The last step before the real function. It restores the program's errno. */
void gt_hook_before_forward(struct gt_hook_call *c);

/* Adds the stack to the call's record, and then takes the call's start time again. Use it before a
 * call that is likely to wait for the GPU, because that wait hides the cost of unwinding. */
void gt_hook_add_stack(struct gt_hook_call *c);

/* Takes the real function's result. Returns whether the call is being recorded and succeeded, in
 * which case the row's `after` must run. After a failure, gtrace makes no call that could overwrite
 * HIP's last error. */
bool gt_hook_returned(struct gt_hook_call *c, int result);

/* Commits the call's records, runs `finally` and restores errno. Returns the call's result. */
int gt_hook_leave(struct gt_hook_call *c);

/* These two bracket a hook that does not record its call, and keep gt_reentry_depth raised in
 * between. The first returns the real function, or NULL. Neither changes errno, so the code between
 * them must preserve it too. */
void *gt_hook_begin_passthrough(struct gt_entry *entry, struct gt_route route);
void gt_hook_end_passthrough(void);

/* The whole hook for a function that starts or stops the vendor's profiler, like
 * cuProfilerStart. */
int gt_hook_switch_profiler(struct gt_entry *entry, struct gt_route route, bool start);

/* For a row's `before`: declares that the call will queue this many operations on the stream, and
 * begins to time them. `flags` holds gt_work_flag bits. */
void gt_hook_queue(struct gt_hook_call *c, void *stream, uint64_t flags, uint64_t operations);

/* gt_hook_queue in two steps, for a caller that needs the stream in between. If the first returns
 * NULL, the second must be skipped. */
struct gt_stream *gt_hook_prepare(struct gt_hook_call *c, void *stream, uint64_t flags,
                                  uint64_t operations);
void gt_hook_begin_timing(struct gt_hook_call *c, struct gt_stream *stream);

/* For a row's `after`: returns a record to fill in for one of those operations. Returns NULL if the
 * call queued nothing, as when its work went into a graph capture. */
struct gt_record *gt_hook_add_operation(struct gt_hook_call *c, enum gt_record_type type);

#endif
