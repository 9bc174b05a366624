#include "tools/export/viewers/occupancy.h"

#include <math.h>

#include "tools/model/launch_figures.h"

struct gt_occupancy gt_occupancy_of(const struct gt_op *launch) {
    const struct gt_rec_device *gpu = launch->stream->context->device->properties;
    struct gt_occupancy occupancy = {.has_load = gpu->processors && gpu->warp_threads};
    if (!occupancy.has_load) {
        return occupancy;
    }
    /* Computed in doubles, so that no figures in a trace can cause an overflow. */
    double threads = (double)launch->block[0] * launch->block[1] * launch->block[2];
    occupancy.blocks =
        (double)launch->grid[0] * launch->grid[1] * launch->grid[2] / (double)gpu->processors;
    occupancy.warps = occupancy.blocks * threads / (double)gpu->warp_threads;
    const struct gt_launch_figures figures = gt_launch_figures_of(launch);
    occupancy.has_percent = figures.has_occupancy && gpu->processor_threads;
    if (occupancy.has_percent) {
        double blocks = fmin(occupancy.blocks, figures.occupancy.blocks);
        occupancy.percent =
            (uint64_t)(100 * blocks * threads / (double)gpu->processor_threads + 0.5);
    }
    return occupancy;
}
