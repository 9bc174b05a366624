/* The hooks for NCCL and RCCL. gtrace exports none of their names, so a program without the library
 * finds none. A hook replaces a function only once that has been found: in a slot that the dynamic
 * loader fills in (bypass.c), or as the answer of dlsym (lookup.c). Each hook forwards to exactly
 * the function that it replaced, which may be another interposer's, or that of a second copy. */
#ifndef GT_PRELOAD_HOOK_NCCL_H
#define GT_PRELOAD_HOOK_NCCL_H

#include <stdbool.h>

/* It calls nothing, so dlsym can use it before a sanitizer has started. */
static inline bool gt_nccl_may_have(const char *symbol) {
    return symbol[0] == 'n' && symbol[1] == 'c' && symbol[2] == 'c' && symbol[3] == 'l';
}

bool gt_nccl_is_hooked(const char *symbol);

/* Returns the hook to use in place of `real`, or NULL to leave that alone. `real` may be NULL. Call
 * it with gt_reentry_depth raised. It may clear dlerror. */
void *gt_nccl_substitute(const char *symbol, void *real);

#endif
