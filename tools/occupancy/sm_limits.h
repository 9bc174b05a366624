/* What one multiprocessor of each NVIDIA architecture holds. */
#ifndef GT_TOOLS_OCCUPANCY_SM_LIMITS_H
#define GT_TOOLS_OCCUPANCY_SM_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GT_WARP_THREADS = 32,
};

struct gt_sm_limits {
    /* A device reports these itself, so a caller that has one may put its figures here. */
    uint32_t warps, blocks, registers, shared_bytes;
    uint32_t block_threads, block_registers;
    uint32_t block_shared_bytes;    /* the most that a kernel can opt in to */
    uint32_t reserved_shared_bytes; /* what the driver adds to each block's */

    uint32_t thread_registers;
    uint32_t register_files; /* a warp takes all its registers from one */
    uint32_t shared_step_bytes;
    uint32_t barriers; /* 0 where they limit nothing */
    bool has_carveout; /* shared memory is a part of the L1 cache, in one of a few sizes */
    uint32_t least_carveout_bytes;
};

/* By compute capability. Returns false for one that it does not know. */
bool gt_sm_limits_of(uint64_t major, uint64_t minor, struct gt_sm_limits *limits);

/* The smallest size of a multiprocessor's shared memory that holds `bytes`, or else its largest. */
uint32_t gt_sm_carveout_bytes(const struct gt_sm_limits *limits, uint64_t bytes);

#endif
