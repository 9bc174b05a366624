/* Collects the calling thread's return addresses, with libunwind if it is available, and otherwise
 * with the compiler's slower unwinder. */
#ifndef GT_PRELOAD_STACK_UNWINDER_H
#define GT_PRELOAD_STACK_UNWINDER_H

#include <stddef.h>
#include <stdint.h>

/* Loads libunwind, if it is installed and the processor is x86-64. Only the first call does
 * anything. */
void gt_unwinder_prepare(void);

/* Stores up to `capacity` return addresses, innermost first, and returns how many it stored. */
size_t gt_unwinder_walk(uintptr_t *addresses, size_t capacity);

/* Clears libunwind's cache. Call it after a library has been unloaded. */
void gt_unwinder_flush(void);

#endif
