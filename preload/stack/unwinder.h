/* Unwinds the calling thread's stack, with libunwind where it can, and otherwise with the
 * compiler's slower unwinder. All unwinding goes through here, so that it stays inside a greenlet.
 */
#ifndef GT_PRELOAD_STACK_UNWINDER_H
#define GT_PRELOAD_STACK_UNWINDER_H

#include <link.h>

#include "preload/stack/frame_step.h"

/* Loads libunwind, if it is installed and the processor is x86-64. Only the first call does
 * anything. */
void gt_unwinder_prepare(void);

/* Call it for each object, before the object's code runs. */
void gt_unwinder_note_object(const struct dl_phdr_info *object);

/* Stores up to `capacity` return addresses, innermost first, and returns how many it stored. The
 * caller must be inside the guard of dl_guard.h, and must not be cancellable. */
size_t gt_unwinder_walk(uintptr_t *addresses, size_t capacity);

/* `frames[1]` is the next frame. `frames[0]` is the one before, or zeroed. */
typedef bool gt_frame_visitor(const struct gt_frame frames[2], void *user);

/* Calls `visit` for each frame, innermost first, until that returns false. Returns whether it
 * reached the outermost frame. It uses the compiler's unwinder, which stops at code without unwind
 * tables, and may take the dynamic loader's lock. */
bool gt_unwinder_visit(gt_frame_visitor *visit, void *user);

/* Clears libunwind's cache. Call it after a library has been unloaded. */
void gt_unwinder_flush(void);

#endif
