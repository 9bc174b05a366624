/* Finds the collectives for which ranks gave different arguments. NCCL does not check that, and
 * hangs or gives wrong results. */
#ifndef GT_TOOLS_COLLECTIVES_MISMATCH_H
#define GT_TOOLS_COLLECTIVES_MISMATCH_H

#include "tools/collectives/words.h"

/* The first such collective of a communicator. The later ones may only follow from it. */
struct gt_mismatch {
    struct gt_collective_share *shares;
    size_t count;
    const struct gt_collective_share *usual; /* as from gt_match_usual */
    const struct gt_collective_share *odd;   /* one that differs from it, or from the first */
    uint64_t time_ns;                        /* of the first rank's call, on the job's timeline */
    uint64_t total;                          /* the communicator's mismatches */
};

/* A zeroed gt_mismatches is empty. */
struct gt_mismatches {
    struct gt_mismatch *items;
    size_t count, capacity;
};

/* Whether two calls have the same kind, count, type, operator and root, where those must be equal.
 */
bool gt_shares_agree(const struct gt_collective_share *a, const struct gt_collective_share *b);
/* Whether any two of its calls do not. */
bool gt_match_differs(const struct gt_match *match);

/* Returns a share of the call that most ranks made, or NULL if no call is the most common. */
const struct gt_collective_share *gt_match_usual(const struct gt_match *match);

/* Takes each match of a log in turn, and leaves out those that its filter drops. */
void gt_mismatches_add(struct gt_mismatches *mismatches, const struct gt_match *match);
/* Sorts them, the earliest first. */
void gt_mismatches_sort(struct gt_mismatches *mismatches);
void gt_mismatches_free(struct gt_mismatches *mismatches);

/* Whether the share is not what the majority called. Without a majority, that is true of all. */
bool gt_mismatch_blames(const struct gt_mismatch *mismatch,
                        const struct gt_collective_share *share);

/* Appends a sentence that says where the ranks disagree, without its full stop. */
void gt_mismatch_add_heading(struct gt_builder *out, const struct gt_mismatch *mismatch);
/* Groups the ranks by what they called and where. */
void gt_mismatch_group(const struct gt_mismatch *mismatch, struct gt_rank_groups *groups);

#endif
