/* The figures that follow from a launch's GPU, kernel and shape alone: those of ncu's LaunchStats
 * and Occupancy sections that need no hardware counter. */
#ifndef GT_TOOLS_MODEL_LAUNCH_FIGURES_H
#define GT_TOOLS_MODEL_LAUNCH_FIGURES_H

#include "formats/counters/figures.h"
#include "tools/model/trace.h"
#include "tools/occupancy/nvidia.h"

struct gt_launch_figures {
    double values[GT_FIGURE_COUNT]; /* NAN if unknown, or for a limit that does not apply */
    const char *cache_config;       /* "CachePreferNone" and so on, or NULL */
    bool has_occupancy;
    struct gt_sm_occupancy occupancy;
};

/* Computes the figures of `launch`, which must be a kernel launch. Only its kernel, shape and
 * context are read. */
struct gt_launch_figures gt_launch_figures_of(const struct gt_op *launch);

/* Writes advice such as "8 fewer registers give one more block", or an empty string if there is
 * none. `launch` must be a kernel launch. Returns `text`. */
const char *gt_launch_threshold_text(const struct gt_op *launch,
                                     char text[GT_OCCUPANCY_TEXT_BYTES]);

#endif
