/* Decides which calls have their stacks recorded as they begin. Unwinding is too slow to do for
 * every launch, so only some launches get a stack. A hook may still add a stack for reasons of its
 * own, as for a failed call or a kernel's first launch. */
#ifndef GT_PRELOAD_HOOK_STACK_POLICY_H
#define GT_PRELOAD_HOOK_STACK_POLICY_H

#include "preload/record/call_record.h"

/* Returns whether to record the call's stack. Call it exactly once for each recorded call, because
 * it counts the thread's launches. */
bool gt_stack_policy_wants(const struct gt_call_record *call, enum gt_call_kind kind);

#endif
