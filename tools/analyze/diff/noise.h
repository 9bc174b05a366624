/* Adds up the times of calls or operations, with what is known of their noise.
 *
 * A trace shows how much a time varies within one run, but not how much it varies between runs. The
 * noise of a change is therefore taken as three standard errors, plus an allowance for the
 * variation between runs. */
#ifndef GT_TOOLS_ANALYZE_DIFF_NOISE_H
#define GT_TOOLS_ANALYZE_DIFF_NOISE_H

#include "tools/report/group.h"

/* A zeroed sum is empty. */
struct gt_noisy_sum {
    struct gt_group group;
    double variance;     /* of the group's total time; complete after gt_noise_close */
    double allowance_ns; /* the sum of the allowances of the group's times */
    uint64_t in_graphs;  /* the runs inside graphs whose time is in the row of launches */
    uint64_t unfinished;
};

/* What several sums keep until they are closed. Set `spill`, or leave it NULL for sums without
 * medians, and zero the rest. */
struct gt_noise {
    struct gt_spill *spill;
    struct gt_idmap shapes;
};

void gt_noise_add_call(struct gt_noise *noise, struct gt_noisy_sum *sum,
                       const struct gt_call *call);
void gt_noise_add_op(struct gt_noise *noise, struct gt_noisy_sum *sum, const struct gt_op *op);

/* Completes the variances of the sums, and empties `noise`. */
void gt_noise_close(struct gt_noise *noise);

#endif
