/* Gives the work of a collective the arguments that PyTorch's profiler would. A collective is
 * visited apart from its work, so a trace's labels are kept until its slices are written. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_COLLECTIVE_ARGS_H
#define GT_TOOLS_EXPORT_VIEWERS_COLLECTIVE_ARGS_H

#include "tools/base/duration.h"
#include "tools/base/sorter.h"
#include "tools/export/batch_label.h"
#include "tools/export/viewers/slice.h"

/* Set `spill`, and zero the rest. */
struct gt_collective_args {
    struct gt_spill *spill;
    struct gt_sorter *sorter;
    struct gt_batch_label label;
    uint64_t offset, count; /* of the sorted labels in the spill */
    struct gt_short_text communicator;
};

void gt_collective_args_add(struct gt_collective_args *args,
                            const struct gt_collective *collective);

/* Call this after the trace's last collective. */
void gt_collective_args_finish(struct gt_collective_args *args);
void gt_collective_args_free(struct gt_collective_args *args);

/* If the slice's work runs collectives, adds their arguments. Those are valid until the next call,
 * and until the trace is freed. */
void gt_collective_args_describe(struct gt_collective_args *args, const struct gt_member *member,
                                 uint64_t call_id, struct gt_slice *slice);

#endif
