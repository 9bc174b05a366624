/* Finds the public runtime function, such as cudaMalloc, on whose behalf a driver call was made.
 *
 * The same code inside a runtime may serve several public functions, so the hook's return address
 * alone is not enough. When a return address is first seen, the stack is unwound to learn which
 * function contains the address and how to step to the caller's frame (see frame_step.h). The
 * results are cached, so later calls only take those steps. */
#ifndef GT_PRELOAD_STACK_CALLSITE_H
#define GT_PRELOAD_STACK_CALLSITE_H

#include <stdatomic.h>
#include <stdint.h>

/* A gt_public_function is never freed. */
struct gt_public_function {
    _Atomic uint64_t id; /* where the caller may cache the id of the function's definition */
    char name[64];
};

enum gt_frame_role {
    GT_FRAME_FOREIGN,  /* the program's own code: the search ends without a result */
    GT_FRAME_INTERNAL, /* possibly the runtime's code: the search goes on to the caller */
    GT_FRAME_PUBLIC,   /* a public runtime function, which is the result */
};

/* Classifies a stack frame by its function's symbol, which is empty in stripped code. For a public
 * function, it also rewrites `name` in place into the name that users know. */
typedef enum gt_frame_role gt_frame_classifier(char *name);

/* Returns the public runtime function that led to this hook, or NULL if there is none. `frame` is
 * __builtin_frame_address(0) in the hook. It takes no lock once the return addresses are cached. */
struct gt_public_function *gt_callsite_find(const void *frame, gt_frame_classifier *classify);

#endif
