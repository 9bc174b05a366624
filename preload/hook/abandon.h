/* Ends a call whose thread leaves the hook without returning: by longjmp, by a C++ exception, or by
 * cancellation. gtrace does that while the hook's frame is still intact. It records the call as
 * abandoned, and releases all that the call holds. */
#ifndef GT_PRELOAD_HOOK_ABANDON_H
#define GT_PRELOAD_HOOK_ABANDON_H

#include "preload/hook/call_state.h"

/* glibc runs the handlers of this older form of pthread_cleanup_push when a longjmp leaves their
 * frames, too. Its headers do not declare the functions. */
void gt_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*handler)(void *),
                     void *argument) __asm__("_pthread_cleanup_push");
void gt_cleanup_pop(struct _pthread_cleanup_buffer *buffer,
                    int run) __asm__("_pthread_cleanup_pop");

/* Returns the id of the result of such a call, which reports do not count as a failure. */
uint64_t gt_abandoned_result(void);

/* The handler. Its argument is the gt_hook_call. */
void gt_abandon_call(void *call);

/* Use it just before the real function, in the function whose frame holds the gt_hook_call. It
 * gives that function a personality routine, which the unwinder calls when an exception passes, and
 * adds no instruction. The compiler's own cleanups would need the program's unwinder, and gtrace
 * has a private one. */
__attribute__((always_inline)) static inline void gt_abandon_on_exception(void) {
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) || defined(__clang__)
    __asm__ volatile(
        ".cfi_personality 0x1b, gt_abandon_personality"); /* a 4-byte relative address */
#endif
}

/* The fences keep the compiler from moving other stores across this one, where a signal handler
 * would see them. */
static inline void gt_abandon_set_stage(struct gt_hook_call *c, enum gt_hook_stage stage) {
    atomic_signal_fence(memory_order_seq_cst);
    c->stage = stage;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Raises gt_reentry_depth, and watches the call until gt_abandon_unwatch. */
static inline void gt_abandon_watch(struct gt_hook_call *c) {
    c->outer_depth = gt_reentry_depth;
    c->stage = GT_STAGE_ENTERING;
    gt_cleanup_push(&c->cleanup, gt_abandon_call, c);
    gt_reentry_depth = c->outer_depth + 1;
}

static inline void gt_abandon_unwatch(struct gt_hook_call *c) {
    gt_reentry_depth = c->outer_depth;
    gt_cleanup_pop(&c->cleanup, 0);
}

#endif
