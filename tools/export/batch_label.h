/* What the exports say about the collectives that one kernel runs. */
#ifndef GT_TOOLS_EXPORT_BATCH_LABEL_H
#define GT_TOOLS_EXPORT_BATCH_LABEL_H

#include "tools/model/collective.h"

struct gt_batch_label {
    /* These find the work: the correlation id of its call and, for a graph's node, its span. The
     * span is 0 for any other work. Times are those of the trace. */
    uint64_t call_id, start_ns, end_ns;
    const struct gt_communicator *communicator;
    enum gt_collective_kind kind; /* this and the next three are the first collective's */
    uint64_t sequence;
    uint32_t data_type;
    int32_t peer;
    uint32_t collectives;
    bool has_many_kinds, has_many_types;
    /* Sums. `bytes` is that of the calls' sizes; the others are the elements in this rank's
     * buffers. */
    uint64_t bytes, elements_in, elements_out;
};

/* Takes each collective of a trace in turn. Returns true when `label` is complete, and has work
 * that an export shows. */
bool gt_batch_label_add(struct gt_batch_label *label, const struct gt_collective *collective);

#endif
