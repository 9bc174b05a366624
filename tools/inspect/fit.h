/* Computes a kernel's theoretical occupancy: how many of its blocks or waves the GPU holds at
 * once. */
#ifndef GT_TOOLS_INSPECT_FIT_H
#define GT_TOOLS_INSPECT_FIT_H

#include "tools/inspect/code.h"
#include "tools/occupancy/nvidia.h"

/* The launch parameters that occupancy depends on, which a binary does not hold. */
struct gt_block_choice {
    uint64_t threads; /* 0 if not given; an AMD kernel then gets its largest, as in the compiler */
    uint64_t dynamic_shared_bytes;
};

struct gt_fit {
    uint64_t threads; /* the block size assumed; 0 if there is none, and so no occupancy */
    bool is_known;
    uint32_t blocks, warps;                  /* on one NVIDIA multiprocessor */
    uint32_t waves;                          /* on one AMD SIMD */
    double percent;                          /* 0 if such a block cannot be launched */
    char cause[GT_OCCUPANCY_TEXT_BYTES];     /* what limits occupancy, or why it is unknown */
    char threshold[GT_OCCUPANCY_TEXT_BYTES]; /* the saving that would raise occupancy */
};

struct gt_fit gt_fit_of(const struct gt_code *code, const struct gt_code_kernel *kernel,
                        struct gt_block_choice block);

#endif
