#include "preload/hip/errors.h"

#include "preload/hip/hook.h"

enum {
    FIRST_STICKY_MAJOR = 7
};

static GT_THREAD_LOCAL hipError_t pending; /* the program's, as its current call began */
static GT_THREAD_LOCAL hipError_t kept;    /* the program's, which the runtime no longer has */

void gt_hip_errors_remember(void) {
    pending = gt_hip_major() >= FIRST_STICKY_MAJOR ? gt_hip.peek_error() : hipSuccess;
}

bool gt_hip_ok(hipError_t result) {
    if (result != hipSuccess) {
        (void)gt_hip.take_error();
        kept = pending ? pending : kept;
    }
    return result == hipSuccess;
}

static hipError_t last_error(struct gt_entry *entry, struct gt_route route, bool take) {
    hipError_t (*real)(void) = gt_hook_begin_passthrough(entry, route);
    hipError_t result = real ? real() : (hipError_t)gt_hip_api.no_target;
    if (gt_reentry_depth == 1) {
        result = result ? result : kept;
        kept = take ? hipSuccess : kept;
    }
    gt_hook_end_passthrough();
    return result;
}

/* clang-format off */
GT_HIP_DELEGATE(hipError_t, hipGetLastError, (void), last_error, (true))
GT_HIP_DELEGATE(hipError_t, hipPeekAtLastError, (void), last_error, (false))
/* clang-format on */
