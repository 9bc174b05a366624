/* Call stacks, as definitions: each frame is stated once, and refers to its caller's. */
#ifndef GT_PRELOAD_STACK_STACKS_H
#define GT_PRELOAD_STACK_STACKS_H

#include <stdint.h>

/* The id of the innermost frame outside this library, or 0. It takes the loader's lock, so call it
 * with none of ours. It may change errno. */
uint64_t gt_stacks_take(void);

/* In the child of a fork. Async-signal-safe. */
void gt_stacks_reset_after_fork(void);

#endif
