/* Computes a kernel's theoretical occupancy: how many of its blocks or waves the GPU holds at
 * once. */
#ifndef GT_TOOLS_INSPECT_FIT_H
#define GT_TOOLS_INSPECT_FIT_H

#include "tools/inspect/code.h"
#include "tools/occupancy/nvidia.h"

/* The launch parameters that occupancy depends on, which a binary does not hold. */
struct gt_block_choice {
    /* 0 if the user gave none; an AMD kernel then gets its largest block size, as the compiler
     * assumes. */
    uint64_t threads;
    uint64_t dynamic_shared_bytes;
};

struct gt_fit {
    /* The block size assumed; 0 if none is known, and then no occupancy is computed. */
    uint64_t threads;
    bool is_known;
    uint32_t blocks, warps; /* on one NVIDIA multiprocessor */
    uint32_t waves;         /* on one AMD SIMD */
    double percent;         /* the occupancy; 0 if a block of this size cannot be launched */
    char cause[GT_OCCUPANCY_TEXT_BYTES]; /* what limits occupancy, or why it is unknown */
    /* Advice such as "8 fewer registers give one more block", or empty. */
    char threshold[GT_OCCUPANCY_TEXT_BYTES];
};

struct gt_fit gt_fit_of(const struct gt_code *code, const struct gt_code_kernel *kernel,
                        struct gt_block_choice block);

#endif
