/*
 * Compares the processes (ranks) of a job for --per-rank: their time in collectives, which are the
 * kernels of NCCL and RCCL, and their straggler (tools/query/stragglers.h).
 */
#ifndef GT_TOOLS_REPORT_RANKS_H
#define GT_TOOLS_REPORT_RANKS_H

#include <stdio.h>

#include "tools/base/builder.h"
#include "tools/model/coverage.h"
#include "tools/query/filter.h"

/* The totals of one process. A zeroed structure has counted nothing. */
struct gt_rank {
    struct gt_trace *trace;
    uint64_t ops, all_collectives, unfinished_collectives; /* these ignore the time filter */
    uint64_t collectives, timed_collectives;
    uint64_t collective_ns, other_ns; /* GPU time in collectives, and in all other operations */
    uint64_t others;
    struct gt_coverage collective_coverage, other_coverage;
};

/* Adds an operation to a gt_rank. This is the callback of a gt_op_visitor. */
void gt_rank_add_op(void *rank, const struct gt_op *op, bool in_period);

/*
 * Appends the numbers of a trace's GPUs, separated by spaces. With `in_full`, each is followed by
 * its name and UUID, and they are separated by commas.
 */
void gt_rank_add_gpus(struct gt_builder *out, const struct gt_trace *trace, bool in_full);

/*
 * Prints a table of the ranks, one for each member of the job, and names the straggler that the
 * others wait for. For that it reads the traces again.
 */
bool gt_ranks_print(FILE *file, const struct gt_rank *ranks, struct gt_job *job,
                    struct gt_filter *filter, struct gt_error *error);

/*
 * Prints the post-mortems of the processes that need one (see gt_postmortem_wanted). Several ranks
 * are first grouped by their last state. If they recorded collectives, it reads the traces again
 * to find the one in which the job hangs.
 */
bool gt_ranks_print_postmortems(FILE *file, const struct gt_rank *ranks, struct gt_job *job,
                                struct gt_error *error);

#endif
