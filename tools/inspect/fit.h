/* How many of a kernel's blocks or waves the GPU holds at once. */
#ifndef GT_TOOLS_INSPECT_FIT_H
#define GT_TOOLS_INSPECT_FIT_H

#include "tools/inspect/code.h"
#include "tools/occupancy/nvidia.h"

/* What only a launch decides. */
struct gt_block_choice {
    uint64_t threads; /* 0 for none: AMD's compiler then assumes the kernel's largest */
    uint64_t dynamic_shared_bytes;
};

struct gt_fit {
    uint64_t threads; /* 0 if there is no question to answer */
    bool is_known;
    uint32_t blocks, warps;              /* of an NVIDIA multiprocessor */
    uint32_t waves;                      /* of an AMD SIMD */
    double percent;                      /* 0 if it cannot be launched so */
    char cause[GT_OCCUPANCY_TEXT_BYTES]; /* what limits it, or why it is not known */
    char threshold[GT_OCCUPANCY_TEXT_BYTES];
};

struct gt_fit gt_fit_of(const struct gt_code *code, const struct gt_code_kernel *kernel,
                        struct gt_block_choice block);

#endif
