/* The calling thread's return addresses: by libunwind, or else by the compiler's slower unwinder.
 */
#ifndef GT_PRELOAD_STACK_UNWINDER_H
#define GT_PRELOAD_STACK_UNWINDER_H

#include <stddef.h>
#include <stdint.h>

/* Opens libunwind, if it is there and this is x86-64. */
void gt_unwinder_prepare(void);

/* The innermost first. Returns how many there are. */
size_t gt_unwinder_walk(uintptr_t *addresses, size_t capacity);

/* After a library was unloaded. */
void gt_unwinder_flush(void);

#endif
