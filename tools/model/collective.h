/* The collectives, sends and receives that the program asked of NCCL or RCCL, with the GPU time of
 * the kernels and copies that ran them. spans/batches.h reads them. */
#ifndef GT_TOOLS_MODEL_COLLECTIVE_H
#define GT_TOOLS_MODEL_COLLECTIVE_H

#include "tools/model/trace.h"

/* One rank's end of a communicator. A process that drives several GPUs has several with the same
 * identity. It lives until gt_trace_free. */
struct gt_communicator {
    size_t index; /* numbers the trace's communicators from 0 */
    /* The same in all its ranks, and in no other communicator. It is 0 if gtrace did not see the
     * communicator made, and its collectives then cannot be matched with other ranks'. */
    uint64_t identity;
    uint32_t ranks, rank;
    enum gt_vendor vendor; /* CUDA for NCCL, and HIP for RCCL */
    uint32_t version;      /* as from ncclGetVersion, such as 22809; 0 if unknown */
};

enum gt_collective_state {
    GT_COLLECTIVE_QUEUED, /* its work was queued, and `quality` says what is known of that */
    /* It needed no work, as with a count of 0, or in place on a single rank. */
    GT_COLLECTIVE_NO_WORK,
    /* The trace ends before its work was queued: in its call, or in its group. */
    GT_COLLECTIVE_NOT_LAUNCHED,
    /* Its call or its group returned `call.result`. The next one may have the same sequence. */
    GT_COLLECTIVE_FAILED,
};

struct gt_collective {
    const struct gt_communicator *communicator;
    enum gt_collective_kind kind;
    /* Counts the communicator's collectives of all kinds from 0, whether or not they were recorded,
     * so matching ones have the same number in all ranks. Sends are counted apart, for each peer,
     * and so are receives: the nth send from a to b matches the nth receive in b from a. */
    uint64_t sequence;
    /* `count` is the call's argument: for an all-gather, reduce-scatter, all-to-all, gather or
     * scatter it is one rank's share. For GT_COLLECTIVE_ALL_TO_ALL_V it is the sum of what this
     * rank sends. `bytes` is `count` times the type's size, or 0 if the type is unknown. */
    uint64_t count, bytes;
    uint32_t data_type, reduction; /* ncclDataType_t, and ncclRedOp_t for kinds that reduce */
    int32_t peer;                  /* the root or the peer, or -1 if the kind has none */
    /* The call, such as ncclAllReduce. Its `id` is not a correlation id. For a replay, the thread
     * and times are those of the graph's launch, and the place is where it was captured. */
    struct gt_call call;
    bool is_replay; /* it was captured in a graph, and is visited for each launch of that */

    enum gt_collective_state state;
    /* The collectives that one communicator got in one group are a batch. They share their work,
     * and so all the fields below but `batch_index`. They are visited one after another. */
    uint32_t batch_index, batch_size;
    uint64_t batch_bytes;

    /* The rest are set only for GT_COLLECTIVE_QUEUED. */
    const struct gt_stream *stream;
    const struct gt_kernel *kernel; /* its first kernel, or NULL if it has none or is unknown */
    uint64_t queued_ns;             /* when the call that queued its first work returned */
    uint64_t queued_by;             /* the correlation id of that call */
    bool has_finished;              /* its work is known to be over, which untimed work seldom is */
    /* As for a gt_op. Before GT_UNTIMED, there is a span from its first operation's start to its
     * last one's end. GT_IN_GRAPH is a replay in a launch that was not timed node by node. */
    enum gt_quality quality;
    uint64_t start_ns, end_ns; /* without a span, both are `queued_ns` */
    uint64_t inferred_ns;      /* for GT_INFERRED */
};

static inline bool gt_collective_has_span(const struct gt_collective *collective) {
    return collective->state == GT_COLLECTIVE_QUEUED && collective->quality < GT_UNTIMED;
}

static inline bool gt_collective_is_point_to_point(enum gt_collective_kind kind) {
    return kind == GT_COLLECTIVE_SEND || kind == GT_COLLECTIVE_RECEIVE;
}

static inline bool gt_collective_reduces(enum gt_collective_kind kind) {
    return kind == GT_COLLECTIVE_ALL_REDUCE || kind == GT_COLLECTIVE_REDUCE_SCATTER ||
           kind == GT_COLLECTIVE_REDUCE;
}

/* These return names such as "AllReduce", "float32" and "sum". An unknown kind or type is "other",
 * and an operator that the program made is "custom". */
const char *gt_collective_kind_name(enum gt_collective_kind kind);
const char *gt_collective_type_name(uint32_t data_type);
const char *gt_collective_reduction_name(uint32_t reduction);

/* Returns the bytes in one element, or 0 if the type is unknown. */
unsigned gt_collective_type_bytes(uint32_t data_type);

#endif
