/* What is compared, and how. */
#ifndef GT_TOOLS_ANALYZE_DIFF_OPTIONS_H
#define GT_TOOLS_ANALYZE_DIFF_OPTIONS_H

#include <stdbool.h>

enum gt_side {
    GT_BEFORE,
    GT_AFTER,
};

/* What a name's time is taken over. */
enum gt_basis {
    GT_BY_RUN,
    GT_BY_STEP, /* a steady step of one process */
};

struct gt_diff_options {
    enum gt_basis basis; /* falls back to GT_BY_RUN if the runs' steps do not compare */
    bool wants_steps;    /* must be set for GT_BY_STEP */
    const char *step_range;
    /* The sides are a period of one job and the time before it. What is unusual in that period is
     * what the user is looking for, so it is not taken for noise. */
    bool is_of_incident;
};

#endif
