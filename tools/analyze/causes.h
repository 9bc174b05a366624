/* Turns what the rules found at single sites into the findings of one process. The sites that share
 * a cause become one finding, gains are limited to the time that there is, and findings with small
 * gains are dropped. */
#ifndef GT_TOOLS_ANALYZE_CAUSES_H
#define GT_TOOLS_ANALYZE_CAUSES_H

#include "tools/analyze/finding.h"

/* The time to which a process's gains are compared. */
struct gt_base {
    uint64_t ns;    /* the steady steps' time, or else the working time */
    uint64_t steps; /* how many steps that is; 0 for the working time */
    /* How that time is divided. No gains may add up to more than the shares that they come from. */
    uint64_t shares_ns[GT_SHARE_COUNT];
};

/* A zeroed value is empty. */
struct gt_causes {
    struct gt_finding *items;
    size_t count, capacity;
};

/* Whether a gain is large enough for a finding. */
bool gt_gain_matters(const struct gt_base *base, const struct gt_finding_kind *kind,
                     uint64_t gain_ns);

/* Takes ownership of the finding's evidence and remedy. */
void gt_causes_add(struct gt_causes *causes, struct gt_finding finding);

/* Moves the causes that matter to `findings`, and leaves `causes` empty. */
void gt_causes_report(struct gt_causes *causes, const struct gt_base *base,
                      struct gt_findings *findings);

#endif
