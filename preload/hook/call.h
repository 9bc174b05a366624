/* The steps that every hook goes through. */
#ifndef GT_PRELOAD_HOOK_CALL_H
#define GT_PRELOAD_HOOK_CALL_H

#include "preload/hook/call_state.h"
#include "preload/hook/resolve.h"

/* Returns the function to forward to. */
void *gt_hook_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                    const void *frame);
void gt_hook_before_forward(struct gt_hook_call *c);

/* Before the call, where a wait for the GPU hides what it costs. */
void gt_hook_add_stack(struct gt_hook_call *c);

/* Returns whether the call is being recorded and succeeded. After a failure nothing calls the
 * vendor's library, which keeps HIP's last error intact. */
bool gt_hook_returned(struct gt_hook_call *c, int result);
int gt_hook_leave(struct gt_hook_call *c);

/* For a hook that records nothing. Between the two, errno is the program's. */
void *gt_hook_begin_passthrough(struct gt_entry *entry, struct gt_route route);
void gt_hook_end_passthrough(void);

/* All of the hook for a vendor's function that starts or stops the profiler. */
int gt_hook_switch_profiler(struct gt_entry *entry, struct gt_route route, bool start);

/* Before the call: it will queue this many operations on the stream. */
void gt_hook_queue(struct gt_hook_call *c, void *stream, uint64_t flags, uint64_t operations);

/* The same in two steps. The first gives the stream, if the second is needed. */
struct gt_stream *gt_hook_prepare(struct gt_hook_call *c, void *stream, uint64_t flags,
                                  uint64_t operations);
void gt_hook_begin_timing(struct gt_hook_call *c, struct gt_stream *stream);

/* After it: room for one of them, or NULL if they were only captured. */
struct gt_record *gt_hook_add_operation(struct gt_hook_call *c, enum gt_record_type type);

#endif
