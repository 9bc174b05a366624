#include "preload/torch/operators.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "preload/python/definitions.h"
#include "preload/stack/unwinder.h"
#include "preload/torch/operator_symbols.h"

enum {
    MOST_FRAMES = 96,
    /* Of a stack that has no operator, only this many frames are compared. */
    FRAMES_WITHOUT_OPERATOR = 32,
    ADDRESS_BITS = 48,
    MOST_STEP = UINT16_MAX,
    BUCKETS = 4096,
    MOST_PATHS = 8192,
    /* A thread may unwind this often at once, and then once in CALLS_PER_UNWINDING calls. That
     * limits the cost if a program's stacks never repeat. */
    FREE_UNWINDINGS = 2 * MOST_PATHS,
    CALLS_PER_UNWINDING = 64,
    SYMBOL_SLOTS = 256,
};

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

/* The return addresses from gt_torch_operator's frame up to an operator's. */
struct path {
    struct path *next;
    const uintptr_t *start;   /* that frame's address */
    uintptr_t operator_frame; /* an address in the operator's frame */
    uint64_t operator_id;     /* 0 if there is no operator */
    size_t count;
    /* Each holds a return address and, above it, how many words that lies past the one before. */
    uint64_t steps[];
};

struct gt_operator_cache {
    uint64_t calls, unwindings;
    size_t path_count;
    struct path *buckets[BUCKETS]; /* by `start` */
    struct {
        uint32_t symbol;
        uint64_t id;
    } symbols[SYMBOL_SLOTS];
};

/* Python's torch.ops runs an operator without its `call`, and custom operators have none. So the
 * function behind torch.ops is hooked. This is the innermost call of it that is in progress. */
static GT_THREAD_LOCAL struct ops_call {
    uintptr_t frame; /* 0 if there is none */
    uint32_t symbol; /* a c10::Symbol */
} ops_call;

/* Its arguments are declared as x86-64 passes them, with the address of the result first. */
#ifdef __x86_64__
GT_TORCH_ON_EXCEPTION(gt_torch_ops_threw, ops_call.frame = 0)

static void *run_from_ops(void *result, const void *overloads, uint64_t symbol,
                          const void *arguments, const void *keywords, uint64_t is_overload,
                          uint64_t dispatch_key) {
    struct ops_call outer = ops_call;
    ops_call = (struct ops_call){(uintptr_t)__builtin_frame_address(0), (uint32_t)symbol};
    GT_TORCH_WATCH_EXCEPTIONS(gt_torch_ops_threw);
    result = GT_TORCH_REAL(gt_torch_ops_hook, run_from_ops)(result, overloads, symbol, arguments,
                                                            keywords, is_overload, dispatch_key);
    ops_call = outer;
    return result;
}
#else
#define run_from_ops NULL
#endif

struct gt_torch_hook gt_torch_ops_hook = {
    .symbol =
        "_ZN5torch3jit37_get_operation_for_overload_or_packetERKSt6vectorISt10shared_ptrINS0_"
        "8Operator"
        "EESaIS4_EEN3c106SymbolERKN8pybind114argsERKNSB_6kwargsEbSt8optionalINS9_11DispatchKeyEE",
    .replacement = run_from_ops};
struct gt_torch_hook gt_torch_symbol_name_hook = {.symbol = "_ZNK3c106Symbol12toQualStringEv"};

static uint64_t symbol_id(struct gt_operator_cache *cache, uint32_t symbol) {
    const char *(*name_of)(const uint32_t *symbol) = gt_torch_symbol_name_hook.real;
    __typeof__(&*cache->symbols) known = &cache->symbols[symbol % SYMBOL_SLOTS];
    if (name_of && (!known->id || known->symbol != symbol)) {
        known->symbol = symbol;
        known->id = gt_operator_id(name_of(&symbol));
    }
    return known->id;
}

/* It stops at the first difference, so it reads only frames that it has found to be there. */
GT_READS_FRAMES static bool is_on_stack(const struct path *path) {
    const uintptr_t *word = path->start;
    for (size_t i = 0; i < path->count; i++) {
        word += path->steps[i] >> ADDRESS_BITS;
        if ((*word ^ path->steps[i]) & ADDRESS_MASK) {
            return false;
        }
    }
    return true;
}

struct unwinding {
    struct path *path; /* it has room for MOST_FRAMES steps */
    const uintptr_t *last_word;
    size_t frames;
};

/* A path also ends where the stack does not go on upward, as at a signal handler on a stack of its
 * own. */
GT_READS_FRAMES static bool add_step(const struct gt_frame frames[2], void *user) {
    struct unwinding *unwinding = user;
    struct path *path = unwinding->path;
    const uintptr_t *last = unwinding->last_word;
    if (!frames[0].address || (frames[1].stack_pointer <= (uintptr_t)last && !path->count)) {
        return true;
    }
    if (frames[1].stack_pointer - (uintptr_t)last > MOST_STEP * sizeof *last) {
        return false;
    }
    const uintptr_t *word = gt_frame_find_return_slot(frames);
    if ((uintptr_t)word > (uintptr_t)last) {
        path->steps[path->count++] =
            (uint64_t)(word - last) << ADDRESS_BITS | (*word & ADDRESS_MASK);
        unwinding->last_word = word;
    }
    path->operator_id = gt_torch_operator_at(frames[1].address - 1);
    path->operator_frame = frames[1].stack_pointer;
    return !path->operator_id && ++unwinding->frames < MOST_FRAMES;
}

static void drop_paths(struct gt_operator_cache *cache) {
    for (size_t i = 0; i < BUCKETS; i++) {
        while (cache->buckets[i]) {
            struct path *path = cache->buckets[i];
            cache->buckets[i] = path->next;
            free(path);
        }
    }
    cache->path_count = 0;
}

/* Returns NULL when out of memory. */
static struct path *unwind(const uintptr_t *start) {
    struct path *path = calloc(1, sizeof *path + MOST_FRAMES * sizeof *path->steps);
    if (!path) {
        return NULL;
    }
    path->start = start;
    gt_unwinder_visit(add_step, &(struct unwinding){.path = path, .last_word = start});
    if (!path->operator_id && path->count > FRAMES_WITHOUT_OPERATOR) {
        path->count = FRAMES_WITHOUT_OPERATOR;
    }
    struct path *fitted = realloc(path, sizeof *path + path->count * sizeof *path->steps);
    return fitted ? fitted : path;
}

GT_COLD static const struct path *add_path(struct gt_operator_cache *cache, struct path **bucket,
                                           const uintptr_t *start) {
    if (cache->unwindings >= FREE_UNWINDINGS + cache->calls / CALLS_PER_UNWINDING) {
        return NULL;
    }
    cache->unwindings++;
    if (cache->path_count == MOST_PATHS) {
        drop_paths(cache);
    }
    struct path *path = unwind(start);
    if (path) {
        path->next = *bucket;
        *bucket = path;
        cache->path_count++;
    }
    return path;
}

__attribute__((noinline)) uint64_t gt_torch_operator(struct gt_thread *thread,
                                                     uintptr_t outer_limit) {
    if (!thread->operators && !(thread->operators = calloc(1, sizeof *thread->operators))) {
        return 0;
    }
    struct gt_operator_cache *cache = thread->operators;
    const uintptr_t *start = __builtin_frame_address(0);
    struct path **bucket = &cache->buckets[gt_hash_mix(0, (uintptr_t)start) % BUCKETS];
    const struct path *path = *bucket;
    while (path && (path->start != start || !is_on_stack(path))) {
        path = path->next;
    }
    cache->calls++;
    if (!path && !(path = add_path(cache, bucket, start))) {
        return 0;
    }
    bool is_in_ops = ops_call.frame > (uintptr_t)start && ops_call.frame < outer_limit;
    if (path->operator_id && path->operator_frame < (is_in_ops ? ops_call.frame : outer_limit)) {
        return path->operator_id;
    }
    return is_in_ops ? symbol_id(cache, ops_call.symbol) : 0;
}
