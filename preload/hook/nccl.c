#include "preload/hook/nccl.h"

#include <string.h>

#include "preload/base/loader.h"
#include "preload/hook/nccl_init.h"
#include "preload/torch/hook.h"

struct hook {
    const char *name;
    void *replacements[GT_NCCL_COPIES];
    struct gt_nccl_target *targets;
};

static uint64_t sum_of_counts(const struct gt_nccl_call *c, void *comm, const size_t *counts) {
    struct gt_communicator_facts facts;
    uint64_t sum = 0;
    for (size_t i = counts && gt_nccl_describe(c, comm, &facts) ? facts.record.ranks : 0; i--;) {
        sum += counts[i];
    }
    return sum;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): names, parameter lists and argument lists */
/* clang-format off */
#define UNWRAP(...) __VA_ARGS__
#define NOTHING (void)0
#define MEETS_PARENT gt_nccl_describe(c, comm, &(struct gt_communicator_facts){0})

#define QUEUES(KIND, count_, op, peer)                                                             \
    gt_nccl_collective(c, comm, (struct gt_rec_collective){                                        \
        .kind = GT_COLLECTIVE_##KIND, .count = count_, .data_type = (uint32_t)type,                \
        .reduction = (uint32_t)(op), .peer_plus_1 = (uint32_t)(peer) + 1U,                         \
        .stream = (uintptr_t)stream})

/* A collective whose parameters are two buffers, a count, a type, `more`, a communicator and a
 * stream. From NCCL 2.32, each also has a form that ends with an ncclCollConfig_t. */
#define COLLECTIVE(X, name, KIND, more, more_args, op, peer)                                       \
    X(name, COLLECTIVE,                                                                            \
      (const void *from, void *to, size_t count, int type, UNWRAP more void *comm, void *stream),  \
      (from, to, count, type, UNWRAP more_args comm, stream), QUEUES(KIND, count, op, peer),       \
      NOTHING)                                                                                     \
    X(name##Config, COLLECTIVE,                                                                    \
      (const void *from, void *to, size_t count, int type, UNWRAP more void *comm, void *stream,   \
       const void *config),                                                                        \
      (from, to, count, type, UNWRAP more_args comm, stream, config),                              \
      QUEUES(KIND, count, op, peer), NOTHING)

/* X(name, ROLE, params, args, before, after). NCCL's enums are ints here, and its handles are
 * pointers. `before` runs ahead of the real function, so the arguments may still be invalid.
 * `after` runs if that has succeeded, or is in progress. In both, `c` points to the gt_nccl_call. */
#define HOOKS(X)                                                                                   \
    COLLECTIVE(X, ncclAllReduce, ALL_REDUCE, (int op,), (op,), op, -1)                             \
    COLLECTIVE(X, ncclReduceScatter, REDUCE_SCATTER, (int op,), (op,), op, -1)                     \
    COLLECTIVE(X, ncclReduce, REDUCE, (int op, int root,), (op, root,), op, root)                  \
    COLLECTIVE(X, ncclAllGather, ALL_GATHER, (), (), 0, -1)                                        \
    COLLECTIVE(X, ncclAlltoAll, ALL_TO_ALL, (), (), 0, -1)                                         \
    COLLECTIVE(X, ncclBroadcast, BROADCAST, (int root,), (root,), 0, root)                         \
    COLLECTIVE(X, ncclGather, GATHER, (int root,), (root,), 0, root)                               \
    COLLECTIVE(X, ncclScatter, SCATTER, (int root,), (root,), 0, root)                             \
    X(ncclBcast, COLLECTIVE,                                                                       \
      (void *buffer, size_t count, int type, int root, void *comm, void *stream),                  \
      (buffer, count, type, root, comm, stream), QUEUES(BROADCAST, count, 0, root), NOTHING)       \
    X(ncclSend, COLLECTIVE,                                                                        \
      (const void *from, size_t count, int type, int peer, void *comm, void *stream),              \
      (from, count, type, peer, comm, stream), QUEUES(SEND, count, 0, peer), NOTHING)              \
    X(ncclRecv, COLLECTIVE,                                                                        \
      (void *to, size_t count, int type, int peer, void *comm, void *stream),                      \
      (to, count, type, peer, comm, stream), QUEUES(RECEIVE, count, 0, peer), NOTHING)             \
    X(ncclAllToAll, COLLECTIVE,                                                                    \
      (const void *from, void *to, size_t count, int type, void *comm, void *stream),              \
      (from, to, count, type, comm, stream), QUEUES(ALL_TO_ALL, count, 0, -1), NOTHING)            \
    X(ncclAllToAllv, COLLECTIVE,                                                                   \
      (const void *from, const size_t *from_counts, const size_t *from_offsets, void *to,          \
       const size_t *to_counts, const size_t *to_offsets, int type, void *comm, void *stream),     \
      (from, from_counts, from_offsets, to, to_counts, to_offsets, type, comm, stream),            \
      QUEUES(ALL_TO_ALL_V, sum_of_counts(c, comm, from_counts), 0, -1), NOTHING)                   \
    X(ncclGroupStart, STARTS_GROUP, (void), (), NOTHING, NOTHING)                                  \
    X(ncclGroupEnd, ENDS_GROUP, (void), (), NOTHING, NOTHING)                                      \
    X(ncclGroupSimulateEnd, SIMULATES_GROUP, (void *info), (info), NOTHING, NOTHING)               \
    X(ncclCommInitRank, MAKES, (void **made, int ranks, struct gt_nccl_id id, int rank),           \
      (made, ranks, id, rank), NOTHING, gt_nccl_made_rank(c, made, ranks, rank, &id, 1, NULL))     \
    X(ncclCommInitRankConfig, MAKES,                                                               \
      (void **made, int ranks, struct gt_nccl_id id, int rank, struct gt_nccl_config *config),     \
      (made, ranks, id, rank, config), NOTHING,                                                    \
      gt_nccl_made_rank(c, made, ranks, rank, &id, 1, config))                                     \
    X(ncclCommInitRankScalable, MAKES,                                                             \
      (void **made, int ranks, int rank, int id_count, struct gt_nccl_id *ids,                     \
       struct gt_nccl_config *config),                                                             \
      (made, ranks, rank, id_count, ids, config), NOTHING,                                         \
      gt_nccl_made_rank(c, made, ranks, rank, ids, id_count, config))                              \
    X(ncclCommInitAll, MAKES, (void **made, int ranks, const int *devices),                        \
      (made, ranks, devices), NOTHING, gt_nccl_made_all(c, made, ranks))                           \
    X(ncclCommSplit, MAKES,                                                                        \
      (void *comm, int color, int key, void **made, struct gt_nccl_config *config),                \
      (comm, color, key, made, config), MEETS_PARENT,                                              \
      gt_nccl_made_split(c, made, comm, color, config))                                            \
    X(ncclCommShrink, MAKES,                                                                       \
      (void *comm, int *excluded, int count, void **made, struct gt_nccl_config *config,           \
       int flags),                                                                                 \
      (comm, excluded, count, made, config, flags), MEETS_PARENT,                                  \
      gt_nccl_made_shrunk(c, made, comm, excluded, count, config))                                 \
    X(ncclCommGrow, MAKES,                                                                         \
      (void *comm, int ranks, const struct gt_nccl_id *id, int rank, void **made,                  \
       struct gt_nccl_config *config),                                                             \
      (comm, ranks, id, rank, made, config), MEETS_PARENT,                                         \
      gt_nccl_made_grown(c, made, comm, id, config))                                               \
    X(ncclCommGetAsyncError, POLLS, (void *comm, int *state), (comm, state), NOTHING,              \
      gt_nccl_polled(c, comm, state ? *state : GT_NCCL_IN_PROGRESS))                               \
    X(ncclCommFinalize, OTHER, (void *comm), (comm), NOTHING, NOTHING)                             \
    X(ncclCommDestroy, OTHER, (void *comm), (comm), gt_nccl_end_communicator(c, comm), NOTHING)    \
    X(ncclCommAbort, OTHER, (void *comm), (comm), gt_nccl_end_communicator(c, comm), NOTHING)

GT_TORCH_ON_EXCEPTION(gt_nccl_personality, gt_nccl_unwind())

/* Tells a hook's shared body which replacement was called, so that both have the same parameters. */
static GT_THREAD_LOCAL struct gt_nccl_target *called;

#define DEFINE_REPLACEMENT(name, index, params, args)                                              \
    static int name##_##index params {                                                             \
        if (gt_nccl_is_nested()) {                                                                 \
            return ((int (*) params)name##_targets[index].real) args;                              \
        }                                                                                          \
        gt_reentry_depth++;                                                                        \
        atomic_signal_fence(memory_order_seq_cst);                                                 \
        called = &name##_targets[index];                                                           \
        return name##_body args;                                                                   \
    }

#define DEFINE_HOOK(name, ROLE, params, args, before, after)                                       \
    static struct gt_nccl_target name##_targets[GT_NCCL_COPIES];                                   \
    __attribute__((noinline)) static int name##_body params {                                      \
        struct gt_nccl_call call;                                                                  \
        struct gt_nccl_call *const c = &call;                                                      \
        if (gt_nccl_enter(c, called, #name, GT_NCCL_##ROLE)) {                                     \
            before;                                                                                \
        }                                                                                          \
        gt_nccl_before_forward(c);                                                                 \
        GT_TORCH_WATCH_EXCEPTIONS(gt_nccl_personality);                                            \
        if (gt_nccl_returned(c, ((int (*) params)c->target->real) args)) {                         \
            after;                                                                                 \
        }                                                                                          \
        return gt_nccl_leave(c);                                                                   \
    }                                                                                              \
    DEFINE_REPLACEMENT(name, 0, params, args)                                                      \
    DEFINE_REPLACEMENT(name, 1, params, args)                                                      \
    DEFINE_REPLACEMENT(name, 2, params, args)                                                      \
    DEFINE_REPLACEMENT(name, 3, params, args)

#define LIST_HOOK(name, ...) {#name, {name##_0, name##_1, name##_2, name##_3}, name##_targets},

HOOKS(DEFINE_HOOK)

static const struct hook ALL_HOOKS[] = {HOOKS(LIST_HOOK) {0}};
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct hook *find_hook(const char *symbol) {
    const struct hook *hook = ALL_HOOKS;
    while (hook->name && strcmp(hook->name, symbol) != 0) {
        hook++;
    }
    return hook->name ? hook : NULL;
}

bool gt_nccl_is_hooked(const char *symbol) {
    return gt_nccl_may_have(symbol) && find_hook(symbol);
}

/* Finds another function of the library behind `real`, which an interposer may lack. Opening an
 * object while it is being loaded would run its constructors out of order. */
static void *find_beside(const struct dl_phdr_info *object, const char *name) {
    void *own = (void *)gt_loader_definition(object, name);
    return own ? own : gt_loader_find(RTLD_DEFAULT, name);
}

/* A function in the main program is left alone. It may be that program's own stub for the function,
 * which jumps through a slot that leads back to the hook. Other libraries use the names that only
 * RCCL has for functions with other parameters. */
void *gt_nccl_substitute(const char *symbol, void *real) {
    const struct hook *hook = real ? find_hook(symbol) : NULL;
    struct dl_phdr_info object;
    struct dl_phdr_info library;
    if (!hook || gt_loader_is_own(real) || !gt_loader_describe(real, &object) ||
        !*object.dlpi_name || gt_loader_is_isolated(real)) {
        return NULL;
    }
    void *count = find_beside(&object, "ncclCommCount");
    void *user_rank = find_beside(&object, "ncclCommUserRank");
    void *device = find_beside(&object, "ncclCommCuDevice");
    void *version = find_beside(&object, "ncclGetVersion");
    if (!count || !user_rank || !device || !version || !gt_loader_describe(count, &library)) {
        return NULL;
    }
    bool is_rccl = gt_loader_names_library(&library, "librccl") ||
                   gt_loader_names_library(&library, "libamdhip64");
    if (!is_rccl && strstr(symbol, "AllToAll")) {
        return NULL;
    }
    for (size_t i = 0; i < GT_NCCL_COPIES; i++) {
        struct gt_nccl_target *target = &hook->targets[i];
        void *first = NULL;
        if (atomic_compare_exchange_strong(&target->real, &first, real) || first == real) {
            target->count = count;
            target->user_rank = user_rank;
            target->device = device;
            target->version = version;
            target->vendor = is_rccl ? GT_VENDOR_HIP : GT_VENDOR_CUDA;
            return hook->replacements[i];
        }
    }
    return NULL;
}
