/* How far a launch could fill its GPU, going by its shape alone. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_OCCUPANCY_H
#define GT_TOOLS_EXPORT_VIEWERS_OCCUPANCY_H

#include "tools/model/trace.h"

struct gt_occupancy {
    bool has_load;
    double blocks, warps; /* of the whole grid, for each multiprocessor */
    bool has_percent;
    uint64_t percent; /* of the threads that a multiprocessor can hold */
};

struct gt_occupancy gt_occupancy_of(const struct gt_op *launch);

#endif
