/* The first reading of a trace that is being saved. It finds the calls that the part needs, and the
 * times of their work.
 *
 * The part needs the calls of its period, and those whose work ran in it. If it has a post-mortem,
 * it also needs the calls that the post-mortem names. */
#ifndef GT_TOOLS_SAVE_PART_SELECTION_H
#define GT_TOOLS_SAVE_PART_SELECTION_H

#include "tools/model/spans/saved_work.h"

struct gt_kept_call {
    bool is_kept, has_work, is_over;
    bool has_run_before; /* its kernel or graph has */
    uint8_t quality;
    uint64_t lent_stack; /* see lent_stacks.h */
    /* The rest are as in gt_saved_work. */
    uint64_t start_ns, end_ns, inferred_ns, staging_ns, staging_delay_ns;
};

/* The caller sets the first three fields, and zeroes the rest. */
struct gt_part_selection {
    /* The period, on the trace's clock. `end_ns` is UINT64_MAX if it has no end. */
    uint64_t start_ns, end_ns;
    bool is_up_to_now; /* it ends at what was the present when it was chosen */

    struct gt_idmap calls;   /* pages of gt_kept_call */
    struct gt_idmap batches; /* the batches of collectives that are kept, as a set */
    /* struct gt_node_times, by the id of the graph's launch that they go with. */
    struct gt_idmap samples_before, samples_after;
    /* The period, widened to take in the spans of the kept work. */
    uint64_t work_start_ns, work_end_ns;
    uint64_t first_call_ns;         /* when the trace's first call returned */
    struct gt_idmap newest_batches; /* each communicator's, as a uint64_t */
    /* Each thread's last call of the driver, and of each of NCCL's functions, as a uint64_t. A wait
     * in NCCL may be for an earlier call, such as the one that makes a communicator. */
    struct gt_idmap last_calls, last_collective_calls;
    bool has_postmortem;
    struct gt_trace *trace;
};

static inline bool gt_part_selection_is_whole(const struct gt_part_selection *selection) {
    return !selection->start_ns && selection->end_ns == UINT64_MAX;
}

static inline bool gt_part_selection_overlaps(const struct gt_part_selection *selection,
                                              uint64_t start_ns, uint64_t end_ns) {
    return end_ns >= selection->start_ns && start_ns < selection->end_ns;
}

/* Returns the key of a call in `last_collective_calls`. */
static inline uint64_t gt_thread_and_function(const struct gt_rec_call *call) {
    return call->thread << 32 ^ call->function;
}

/* Reads the trace from its start. If the selection has been read before, this reading adds what a
 * post-mortem needs. */
void gt_part_selection_read(struct gt_part_selection *selection, struct gt_member *member,
                            struct gt_reader *reader);

/* Returns NULL if the call is not kept. */
const struct gt_kept_call *gt_part_selection_find(const struct gt_part_selection *selection,
                                                  uint64_t call);

void gt_part_selection_free(struct gt_part_selection *selection);

#endif
