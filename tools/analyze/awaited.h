/* Finds the GPU work that some unusually long waits were for. This names a kernel that has no usual
 * time to be compared with: one that is new, or that was sampled only while it was slow. */
#ifndef GT_TOOLS_ANALYZE_AWAITED_H
#define GT_TOOLS_ANALYZE_AWAITED_H

#include "tools/analyze/change.h"

struct gt_long_waits {
    struct gt_period *items; /* gt_awaited_find sorts them */
    size_t count;
    double others; /* how many ordinary waits of the same line the period has */
};

/* Reads the trace, and adds to `work` a change for each kernel and kind of copy that took longer in
 * those waits than in as many ordinary ones. It leaves their `member` and `on_wall` unset.
 * `timed_ns` gets the sum of all the measured work in the waits. */
bool gt_awaited_find(struct gt_changes *work, uint64_t *timed_ns, struct gt_long_waits waits,
                     struct gt_member *member, struct gt_period period, struct gt_sites *sites,
                     struct gt_error *error);

#endif
