/* Finds the public runtime function that a driver call was made for.
 *
 * One place inside a runtime may serve several public functions, so the return address alone does
 * not tell. The stack is unwound once for each new return address, which names it and shows the way
 * to the next frame (frames.h). Later calls only take those steps. */
#ifndef GT_PRELOAD_STACK_CALLSITE_H
#define GT_PRELOAD_STACK_CALLSITE_H

#include <stdatomic.h>
#include <stdint.h>

/* Lives as long as the process. */
struct gt_public_function {
    _Atomic uint64_t id; /* for the caller to keep its definition in */
    char name[64];
};

enum gt_frame_role {
    GT_FRAME_FOREIGN,  /* the program's: the search ends with nothing */
    GT_FRAME_INTERNAL, /* perhaps the runtime's: it goes on */
    GT_FRAME_PUBLIC,
};

/* `name` is empty in stripped code. For a public function, rewrites it as users know it. */
typedef enum gt_frame_role gt_frame_classifier(char *name);

/* `frame` is __builtin_frame_address(0) in the hook that was called. NULL if there is none. */
struct gt_public_function *gt_callsite_find(const void *frame, gt_frame_classifier *classify);

#endif
