/* How far this process has got with its trace. process/lifecycle.c moves it along. */
#ifndef GT_PRELOAD_BASE_PHASE_H
#define GT_PRELOAD_BASE_PHASE_H

enum gt_phase {
    GT_PHASE_DORMANT,
    GT_PHASE_RECORDING,
    GT_PHASE_ANNOTATING, /* a forked child's trace, which takes no GPU calls */
    GT_PHASE_OVER,       /* the trace is closed, or could not be begun */
};

extern _Atomic enum gt_phase gt_phase;

#endif
