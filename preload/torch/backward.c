#include "preload/torch/backward.h"

#include <errno.h>

#include "preload/base/config.h"
#include "preload/base/phase.h"
#include "preload/python/stacks.h"
#include "preload/record/thread.h"
#include "preload/torch/node_kinds.h"
#include "preload/torch/nodes.h"

enum {
    MOST_PASSES = 64,
    FIRST_THREADS = 8,
};

/* Who started a pass: the ids of a Python stack and of its thread. */
struct caller {
    uint64_t stack, thread;
};

/* The passes that were used last, latest first. Nothing says when a pass ends. Its entry is pushed
 * out, or replaced when another pass has the same address. */
static struct {
    struct gt_lock lock;
    struct pass {
        const void *task; /* the torch::autograd::GraphTask */
        struct caller caller;
    } items[MOST_PASSES];
} passes;

/* What a thread is doing for a pass. A device's thread keeps `task` after a node has ended, because
 * it goes on to run the pass's final callbacks, such as DistributedDataParallel's. */
struct duty {
    const void *task, *node;
    uintptr_t frame;
    struct gt_torch_node_key key;
    /* Most nodes make no GPU call, so the rest is filled in only when it is needed. */
    bool is_described;
    struct gt_torch_node described_node;
    struct caller caller;
};

static GT_THREAD_LOCAL struct duty duty;
static GT_THREAD_LOCAL bool is_programs_thread; /* it has started a pass of its own */

/* Moves the task's entry to the front, and returns it. A new entry is empty. Needs the lock. */
static struct pass *use_pass(const void *task) {
    struct pass moved = {.task = task};
    for (size_t i = 0; i < MOST_PASSES; i++) {
        struct pass next = passes.items[i];
        passes.items[i] = moved;
        if (next.task == task) {
            passes.items[0] = next;
            break;
        }
        moved = next;
    }
    return passes.items;
}

static const struct duty *describe_duty(void) {
    if (!duty.is_described) {
        int saved_errno = errno;
        gt_lock(&passes.lock);
        duty.caller = use_pass(duty.task)->caller;
        gt_unlock(&passes.lock);
        if (duty.node) {
            duty.described_node = gt_torch_node_describe(duty.node, duty.key);
        }
        duty.is_described = true;
        errno = saved_errno;
    }
    return &duty;
}

uintptr_t gt_torch_add_backward(struct gt_rec_origin *origin) {
    if (duty.task) {
        const struct duty *described = describe_duty();
        origin->node = described->described_node.kind;
        origin->forward = described->described_node.forward;
        origin->backward = described->caller.stack;
        origin->backward_thread = described->caller.thread;
    }
    return duty.node ? duty.frame : UINTPTR_MAX;
}

static bool is_following(void) {
    return gt_phase == GT_PHASE_RECORDING && gt_config.follows_torch && !gt_reentry_depth;
}

/* With create_graph=True, a running node makes others. Unless its own Python code does that, they
 * get its forward stack. */
static uint64_t stack_of_new_node(void) {
    uint64_t stack = gt_python_stack();
    if (duty.node) {
        const struct duty *described = describe_duty();
        if (!stack || stack == described->caller.stack) {
            uint64_t forward = described->described_node.forward;
            return forward ? forward : described->caller.stack;
        }
    }
    return stack;
}

/* at::sequence_number::get_and_increment */
static uint64_t next_sequence_number(void) {
    uint64_t number = GT_TORCH_REAL(gt_torch_sequence_number_hook, next_sequence_number)();
    if (is_following()) {
        int saved_errno = errno;
        gt_reentry_depth++;
        gt_torch_node_made(number, stack_of_new_node());
        gt_reentry_depth--;
        errno = saved_errno;
    }
    return number;
}

/* A thread's id makes all the origins of its passes new ones, so a server with a thread for each
 * request would use them up. The id serves to find the thread's ranges. After the first few
 * threads, this therefore returns 0 for those that have never annotated. */
static uint64_t id_of_calling_thread(void) {
    static _Atomic uint64_t threads;
    static GT_THREAD_LOCAL uint64_t ordinal;
    ordinal = ordinal ? ordinal : ++threads;
    const struct gt_thread *thread =
        ordinal <= FIRST_THREADS || gt_identity_is_shared() ? gt_thread_current() : NULL;
    return thread ? thread->id : 0;
}

/* A pass that is started inside another, as by a reentrant checkpoint, has the outer one's
 * caller. */
static void note_pass(const void *task) {
    struct caller caller = duty.task ? describe_duty()->caller : (struct caller){0};
    if (!caller.stack && !caller.thread) {
        caller = (struct caller){gt_python_stack(), id_of_calling_thread()};
    }
    gt_lock(&passes.lock);
    use_pass(task)->caller = caller;
    gt_unlock(&passes.lock);
}

/* Engine::compute_dependencies, which the thread that starts a pass calls before any node runs. */
static void start_pass(void *engine, void *root, void *task, uint64_t lowest_node) {
    is_programs_thread |= !duty.task;
    if (is_following()) {
        int saved_errno = errno;
        gt_reentry_depth++;
        note_pass(task);
        gt_reentry_depth--;
        errno = saved_errno;
    }
    GT_TORCH_REAL(gt_torch_start_pass_hook, start_pass)(engine, root, task, lowest_node);
}

GT_TORCH_ON_EXCEPTION(gt_torch_node_threw, duty = (struct duty){0})

/* Engine::evaluate_function, which runs a node and its hooks. `task` is a std::shared_ptr. */
static void run_node(void *engine, void *const *task, void *node, void *inputs, void *queue) {
    const void *own_task = *task;
    struct duty outer = duty;
    duty = (struct duty){.task = own_task,
                         .node = node,
                         .frame = (uintptr_t)__builtin_frame_address(0),
                         .key = gt_torch_node_key(node)};
    GT_TORCH_WATCH_EXCEPTIONS(gt_torch_node_threw);
    GT_TORCH_REAL(gt_torch_run_node_hook, run_node)(engine, task, node, inputs, queue);
    duty = outer.node ? outer : (struct duty){.task = is_programs_thread ? NULL : own_task};
}

struct gt_torch_hook gt_torch_sequence_number_hook = {
    .symbol = "_ZN2at15sequence_number17get_and_incrementEv", .replacement = next_sequence_number};
struct gt_torch_hook gt_torch_start_pass_hook = {
    .symbol = "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm",
    .replacement = start_pass};
struct gt_torch_hook gt_torch_run_node_hook = {
    .symbol = "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_"
              "4NodeERNS0_"
              "11InputBufferERKS2_INS0_10ReadyQueueEE",
    .replacement = run_node};

void gt_torch_backward_reset_after_fork(void) {
    passes = (__typeof__(passes)){0};
    duty = (struct duty){0};
    gt_torch_node_kinds_reset_after_fork();
}
