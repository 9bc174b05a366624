/* Calculates how many blocks of a kernel fit on one multiprocessor (SM) of an NVIDIA GPU, and which
 * resource keeps more from fitting. */
#ifndef GT_TOOLS_OCCUPANCY_NVIDIA_H
#define GT_TOOLS_OCCUPANCY_NVIDIA_H

#include "tools/occupancy/sm_limits.h"

/* The resources that one block needs. */
struct gt_block_needs {
    uint64_t threads;
    uint64_t registers;    /* for each thread */
    uint64_t shared_bytes; /* static and dynamic, without what the driver reserves */
    uint64_t barriers;     /* 0 if the kernel uses none, or the number is unknown */
    bool prefers_carveout;
    /* The preferred size of the SM's shared memory, as a percentage of the largest. */
    uint64_t carveout_percent;
};

enum gt_limit {
    GT_LIMIT_WARPS,
    GT_LIMIT_BLOCKS,
    GT_LIMIT_REGISTERS,
    GT_LIMIT_SHARED,
    GT_LIMIT_BARRIERS,
    GT_LIMIT_COUNT,
};

#define GT_NO_LIMIT UINT32_MAX

struct gt_sm_occupancy {
    uint32_t limits[GT_LIMIT_COUNT]; /* the blocks that each resource allows, or GT_NO_LIMIT */
    uint32_t blocks, warps;          /* 0 if the kernel cannot be launched with these needs */
    double percent;                  /* `warps` as a percentage of the most that an SM can hold */
    unsigned limiters;               /* bit 1 << gt_limit for each limit that equals `blocks` */
    uint32_t carveout_bytes;         /* the size of the SM's shared memory while this kernel runs */
};

/* Fills in `blocks`, `warps`, `percent` and `limiters` from `limits`. `block_warps` is the number
 * of warps in a block, and `most_warps` is the most warps that an SM can hold. */
void gt_sm_occupancy_complete(struct gt_sm_occupancy *occupancy, uint64_t block_warps,
                              uint32_t most_warps);

/* Calculates the occupancy of blocks with these needs. Returns false if the block has no threads,
 * or the SM holds no warps. */
bool gt_sm_occupancy_of(const struct gt_sm_limits *limits, const struct gt_block_needs *needs,
                        struct gt_sm_occupancy *occupancy);

/* The smallest reductions in resources that let more blocks fit. The kernel must make all of them
 * together. */
struct gt_sm_threshold {
    uint64_t fewer_registers, fewer_shared_bytes, fewer_barriers;
    /* The kernel must give up its preference for a small shared memory carve-out. */
    bool drops_carveout;
    /* How many more blocks then fit; 0 if no reduction would help at this block size. */
    uint32_t more_blocks;
};

struct gt_sm_threshold gt_sm_threshold_of(const struct gt_sm_limits *limits,
                                          const struct gt_block_needs *needs);

enum {
    GT_OCCUPANCY_TEXT_BYTES = 160
};

/* Writes the limiting resources, such as "registers, shared memory", or only "warps" at full
 * occupancy. Returns `text`. */
const char *gt_sm_limiters_text(const struct gt_sm_occupancy *occupancy,
                                char text[GT_OCCUPANCY_TEXT_BYTES]);
/* Writes advice such as "8 fewer registers give one more block", or an empty string. Returns
 * `text`. */
const char *gt_sm_threshold_text(const struct gt_sm_threshold *threshold,
                                 char text[GT_OCCUPANCY_TEXT_BYTES]);

#endif
