/* How many blocks of a kernel fit on one multiprocessor of an NVIDIA GPU, and why no more do. */
#ifndef GT_TOOLS_OCCUPANCY_NVIDIA_H
#define GT_TOOLS_OCCUPANCY_NVIDIA_H

#include "tools/occupancy/sm_limits.h"

/* What a block asks for. */
struct gt_block_needs {
    uint64_t threads;
    uint64_t registers;    /* of each thread */
    uint64_t shared_bytes; /* static and dynamic, without what the driver reserves */
    uint64_t barriers;     /* 0 if it has none, or they are not known */
    bool prefers_carveout;
    uint64_t carveout_percent; /* of the most shared memory that a multiprocessor can have */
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
    uint32_t limits[GT_LIMIT_COUNT]; /* the blocks that each allows, or GT_NO_LIMIT */
    uint32_t blocks, warps;          /* 0 if the kernel cannot be launched so */
    double percent;                  /* of the warps that a multiprocessor holds */
    unsigned limiters;               /* bit 1 << limit of each that allows no more than `blocks` */
    uint32_t carveout_bytes;         /* the shared memory that the blocks have between them */
};

/* Fills in `blocks` to `limiters` from `limits`, for a multiprocessor that holds `most_warps`. */
void gt_sm_occupancy_settle(struct gt_sm_occupancy *occupancy, uint64_t block_warps,
                            uint32_t most_warps);

/* Returns false if the block has no threads. */
bool gt_sm_occupancy_of(const struct gt_sm_limits *limits, const struct gt_block_needs *needs,
                        struct gt_sm_occupancy *occupancy);

/* The least that a kernel must give up, all of it, for more blocks to fit. */
struct gt_sm_threshold {
    uint64_t fewer_registers, fewer_shared_bytes, fewer_barriers;
    bool drops_carveout;  /* its preference, which is then all that holds its shared memory back */
    uint32_t more_blocks; /* 0 if nothing would do at this block size */
};

struct gt_sm_threshold gt_sm_threshold_of(const struct gt_sm_limits *limits,
                                          const struct gt_block_needs *needs);

enum {
    GT_OCCUPANCY_TEXT_BYTES = 160
};

/* These return `text`. "registers, shared memory"; when all warps are in use, only "warps". */
const char *gt_sm_limiters_text(const struct gt_sm_occupancy *occupancy,
                                char text[GT_OCCUPANCY_TEXT_BYTES]);
/* "8 fewer registers give one more block", or empty. */
const char *gt_sm_threshold_text(const struct gt_sm_threshold *threshold,
                                 char text[GT_OCCUPANCY_TEXT_BYTES]);

#endif
