/* Compares the processes of a job by their collectives, which are NCCL's and RCCL's kernels. */
#ifndef GT_TOOLS_REPORT_RANKS_H
#define GT_TOOLS_REPORT_RANKS_H

#include <stdio.h>

#include "tools/base/builder.h"
#include "tools/model/trace.h"

/* All zeros is one that has done nothing. */
struct gt_rank {
    struct gt_trace *trace;
    uint64_t ops, all_collectives, unfinished_collectives; /* whatever the filter */
    uint64_t collectives, timed_collectives;
    uint64_t collective_ns, other_ns; /* of the GPU */
};

/* Fits a gt_op_visitor. */
void gt_rank_add_op(void *rank, const struct gt_op *op, bool in_period);

/* The numbers of a trace's GPUs, with blanks between them; or each with its name and UUID. */
void gt_rank_add_gpus(struct gt_builder *out, const struct gt_trace *trace, bool in_full);

/* A table of them, and which one the others wait for. */
void gt_ranks_print(FILE *file, const struct gt_rank *ranks, size_t count);

/* The post-mortems that are wanted. Several processes are first grouped by where they stand. */
void gt_ranks_print_postmortems(FILE *file, const struct gt_rank *ranks, size_t count);

#endif
