/* Estimates how far a launch could fill its GPU, from the launch's shape and resources rather than
 * from measurements. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_OCCUPANCY_H
#define GT_TOOLS_EXPORT_VIEWERS_OCCUPANCY_H

#include "tools/model/trace.h"

struct gt_occupancy {
    bool has_load;
    double blocks, warps; /* the whole grid's blocks and warps, per multiprocessor */
    bool has_percent;
    uint64_t percent; /* of the threads that a multiprocessor can hold at once */
};

struct gt_occupancy gt_occupancy_of(const struct gt_op *launch);

#endif
