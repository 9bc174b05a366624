#include "preload/stack/known_stacks.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "preload/base/dl_guard.h"
#include "preload/base/os.h"
#include "preload/stack/modules.h"
#include "preload/stack/stacks.h"
#include "preload/stack/unwinder.h"

enum {
    BUCKETS = 1024,
    /* These bound the memory, and the time of a search. Other stacks are unwound every time. */
    MOST_STACKS = 4096,
    MOST_STACKS_IN_BUCKET = 256,
};

/* A word of the stack that holds a return address. */
struct slot {
    const uintptr_t *at;
    uintptr_t value;
};

/* It never changes once it is in a bucket, and is never freed. */
struct known_stack {
    const struct known_stack *older;
    const void *frame; /* that of gt_known_stacks_take */
    uint64_t unloads, id;
    bool is_partial; /* the outer slots are unknown, so `id` is not valid */
    size_t count;
    struct slot slots[]; /* innermost first */
};

static _Atomic(const struct known_stack *) buckets[BUCKETS];
static _Atomic size_t stack_count;
static _Atomic uint64_t unloads;

struct learning {
    const void *frame;
    size_t count;
    struct slot slots[GT_MOST_STACK_DEPTH];
};

GT_READS_FRAMES static bool add_slot(const struct gt_frame frames[2], void *user) {
    struct learning *learning = user;
    if (!frames[0].address || frames[1].stack_pointer <= (uintptr_t)learning->frame) {
        return true;
    }
    const uintptr_t *at = gt_frame_find_return_slot(frames);
    if (at) {
        learning->slots[learning->count++] = (struct slot){at, *at};
    }
    return at && learning->count < GT_MOST_STACK_DEPTH;
}

GT_COLD __attribute__((noinline)) static void learn(_Atomic(const struct known_stack *) *bucket,
                                                    const void *frame, uint64_t id) {
    struct learning learning = {.frame = frame};
    bool is_complete =
        gt_unwinder_visit(add_slot, &learning) || learning.count == GT_MOST_STACK_DEPTH;
    struct known_stack *stack = malloc(sizeof *stack + learning.count * sizeof(struct slot));
    if (!stack) {
        return;
    }
    *stack = (struct known_stack){.older = *bucket,
                                  .frame = frame,
                                  .unloads = unloads,
                                  .id = id,
                                  .is_partial = !is_complete,
                                  .count = learning.count};
    memcpy(stack->slots, learning.slots, learning.count * sizeof(struct slot));
    stack_count++;
    while (!atomic_compare_exchange_weak(bucket, &stack->older, stack)) {
    }
}

/* A slot is read only if all the inner ones match. They show that its frame exists. */
GT_READS_FRAMES static bool is_current(const struct known_stack *stack) {
    for (const struct slot *slot = stack->slots; slot < stack->slots + stack->count; slot++) {
        if (*slot->at != slot->value) {
            return false;
        }
    }
    return true;
}

__attribute__((noinline)) uint64_t gt_known_stacks_take(void) {
    const void *frame = __builtin_frame_address(0);
    uint64_t generation = GT_LOAD_RELAXED(unloads);
    _Atomic(const struct known_stack *) *bucket =
        &buckets[gt_hash_mix(generation, (uintptr_t)frame) % BUCKETS];
    const struct known_stack *stack = atomic_load_explicit(bucket, memory_order_acquire);
    size_t passed = 0;
    while (stack && !(stack->frame == frame && stack->unloads == generation && is_current(stack))) {
        stack = stack->older;
        passed++;
    }
    if (stack && !stack->is_partial) {
        return stack->id;
    }
    /* The volatile prevents tail calls, which would pop the frame. */
    volatile uint64_t id = gt_stacks_take();
    if (!stack && passed < MOST_STACKS_IN_BUCKET && stack_count < MOST_STACKS) {
        learn(bucket, frame, id);
    }
    return id;
}

void gt_known_stacks_check(void) {
    gt_dl_guard_enter();
    unloads = gt_modules_unloads();
    gt_dl_guard_leave();
}
