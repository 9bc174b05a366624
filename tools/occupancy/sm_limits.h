/* The resources of one multiprocessor (SM) of each NVIDIA architecture. */
#ifndef GT_TOOLS_OCCUPANCY_SM_LIMITS_H
#define GT_TOOLS_OCCUPANCY_SM_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GT_WARP_THREADS = 32,
};

struct gt_sm_limits {
    /* A device reports the fields from here to `reserved_shared_bytes` itself, so a caller may
     * replace the values that gt_sm_limits_of gives. */
    uint32_t warps, blocks, registers, shared_bytes;
    uint32_t block_threads, block_registers;
    /* The most shared memory that a kernel can opt in to for each block. */
    uint32_t block_shared_bytes;
    uint32_t reserved_shared_bytes; /* what the driver adds to each block's shared memory */

    uint32_t thread_registers;
    /* The SM's registers are split into this many parts, and a warp takes all of its registers from
     * one. */
    uint32_t register_files;
    uint32_t shared_step_bytes;
    uint32_t barriers; /* 0 if barriers do not limit occupancy */
    bool has_carveout; /* shared memory is a part of the L1 cache, in one of a few sizes */
    uint32_t least_carveout_bytes;
};

/* Looks up the limits by compute capability. Returns false for one that is not in the table. */
bool gt_sm_limits_of(uint64_t major, uint64_t minor, struct gt_sm_limits *limits);

/* Returns the smallest size of an SM's shared memory that holds `bytes`, or the largest size if
 * none does. */
uint32_t gt_sm_carveout_bytes(const struct gt_sm_limits *limits, uint64_t bytes);

#endif
