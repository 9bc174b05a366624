/* The state of this process's trace. Any thread may read it, and only process/lifecycle.c changes
 * it. */
#ifndef GT_PRELOAD_BASE_PHASE_H
#define GT_PRELOAD_BASE_PHASE_H

enum gt_phase {
    GT_PHASE_DORMANT,    /* no trace has begun */
    GT_PHASE_RECORDING,  /* the trace is open for GPU calls and annotations */
    GT_PHASE_ANNOTATING, /* in a forked child: the trace is open for annotations only */
    GT_PHASE_OVER,       /* the trace is closed, or this process cannot have one */
};

extern _Atomic enum gt_phase gt_phase;

#endif
