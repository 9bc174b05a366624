/* What follows from a launch's GPU, kernel and shape alone: the figures of ncu's LaunchStats and
 * Occupancy sections that need no counter. */
#ifndef GT_TOOLS_MODEL_LAUNCH_FIGURES_H
#define GT_TOOLS_MODEL_LAUNCH_FIGURES_H

#include "formats/counters/figures.h"
#include "tools/model/trace.h"
#include "tools/occupancy/nvidia.h"

struct gt_launch_figures {
    double values[GT_FIGURE_COUNT]; /* NAN for what is not known, and for a limit that is none */
    const char *cache_config;       /* "CachePreferNone" and so on, or NULL */
    bool has_occupancy;
    struct gt_sm_occupancy occupancy;
};

/* Both take an operation that is a kernel, and read only its kernel, shape and context. */
struct gt_launch_figures gt_launch_figures_of(const struct gt_op *launch);

/* "8 fewer registers give one more block", or empty. It returns `text`. */
const char *gt_launch_threshold_text(const struct gt_op *launch,
                                     char text[GT_OCCUPANCY_TEXT_BYTES]);

#endif
