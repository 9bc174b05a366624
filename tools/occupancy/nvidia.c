#include "tools/occupancy/nvidia.h"

#include "tools/base/numbers.h"
#include "tools/occupancy/advice_text.h"

enum {
    REGISTER_STEP = 8, /* a thread's registers are allocated in multiples of this */
    /* When a launch's registers are checked against the limit for a block, the block's warps are
     * rounded up to a multiple of this, on every GPU. */
    CHECKED_FILES = 4,
};

static uint64_t warps_of(const struct gt_block_needs *needs) {
    return gt_div_round_up(needs->threads, GT_WARP_THREADS);
}

static uint32_t by_warps(const struct gt_sm_limits *limits, const struct gt_block_needs *needs) {
    return needs->threads > limits->block_threads ? 0 : (uint32_t)(limits->warps / warps_of(needs));
}

static uint32_t by_registers(const struct gt_sm_limits *limits,
                             const struct gt_block_needs *needs) {
    if (!needs->registers) {
        return GT_NO_LIMIT;
    }
    if (needs->registers > limits->thread_registers) {
        return 0;
    }
    uint64_t warp_registers =
        gt_div_round_up(needs->registers, REGISTER_STEP) * REGISTER_STEP * GT_WARP_THREADS;
    uint64_t warps = warps_of(needs);
    if (gt_div_round_up(warps, CHECKED_FILES) >
        limits->block_registers / CHECKED_FILES / warp_registers) {
        return 0;
    }
    uint64_t warps_in_file = limits->registers / limits->register_files / warp_registers;
    return (uint32_t)(warps_in_file * limits->register_files / warps);
}

/* The shared memory that a block really takes: its own plus the driver's, rounded up to the
 * allocation step. `bytes` must be within the GPU's limit for a block. */
static uint64_t taken_shared_bytes(const struct gt_sm_limits *limits, uint64_t bytes) {
    return gt_div_round_up(bytes + limits->reserved_shared_bytes, limits->shared_step_bytes) *
           limits->shared_step_bytes;
}

/* The size of the SM's shared memory while the kernel runs. A preferred carve-out is raised if one
 * block would not fit in it. */
static uint32_t carveout_bytes(const struct gt_sm_limits *limits,
                               const struct gt_block_needs *needs) {
    if (!needs->prefers_carveout || needs->carveout_percent >= 100 ||
        needs->shared_bytes > limits->block_shared_bytes) {
        return limits->shared_bytes;
    }
    uint64_t preferred = limits->shared_bytes * needs->carveout_percent / 100;
    uint64_t taken = taken_shared_bytes(limits, needs->shared_bytes);
    return gt_sm_carveout_bytes(limits, preferred > taken ? preferred : taken);
}

static uint32_t by_shared(const struct gt_sm_limits *limits, const struct gt_block_needs *needs) {
    if (needs->shared_bytes > limits->block_shared_bytes) {
        return 0;
    }
    uint64_t taken = taken_shared_bytes(limits, needs->shared_bytes);
    return taken ? (uint32_t)(carveout_bytes(limits, needs) / taken) : GT_NO_LIMIT;
}

static uint32_t by_barriers(const struct gt_sm_limits *limits, const struct gt_block_needs *needs) {
    return limits->barriers && needs->barriers ? (uint32_t)(limits->barriers / needs->barriers)
                                               : GT_NO_LIMIT;
}

void gt_sm_occupancy_complete(struct gt_sm_occupancy *occupancy, uint64_t block_warps,
                              uint32_t most_warps) {
    occupancy->blocks = GT_NO_LIMIT;
    for (unsigned limit = 0; limit < GT_LIMIT_COUNT; limit++) {
        if (occupancy->limits[limit] < occupancy->blocks) {
            occupancy->blocks = occupancy->limits[limit];
            occupancy->limiters = 0;
        }
        occupancy->limiters |= (unsigned)(occupancy->limits[limit] == occupancy->blocks) << limit;
    }
    occupancy->warps = (uint32_t)(occupancy->blocks * block_warps);
    occupancy->percent = 100.0 * occupancy->warps / most_warps;
}

bool gt_sm_occupancy_of(const struct gt_sm_limits *limits, const struct gt_block_needs *needs,
                        struct gt_sm_occupancy *occupancy) {
    if (!needs->threads || !limits->warps) {
        return false;
    }
    *occupancy = (struct gt_sm_occupancy){
        .limits =
            {
                [GT_LIMIT_WARPS] = by_warps(limits, needs),
                [GT_LIMIT_BLOCKS] = limits->blocks,
                [GT_LIMIT_REGISTERS] = by_registers(limits, needs),
                [GT_LIMIT_SHARED] = by_shared(limits, needs),
                [GT_LIMIT_BARRIERS] = by_barriers(limits, needs),
            },
        .carveout_bytes = carveout_bytes(limits, needs),
    };
    gt_sm_occupancy_complete(occupancy, warps_of(needs), limits->warps);
    return true;
}

typedef uint32_t limit_function(const struct gt_sm_limits *, const struct gt_block_needs *);

/* Lowers `*amount`, which is a field of `needs`, until `limit` allows more than `blocks` blocks or
 * the amount is 0. It tries every multiple of `step`, from `most` down. A binary search would not
 * work, because less shared memory may select a smaller carve-out, in which no more blocks fit. */
static void lower(const struct gt_sm_limits *limits, struct gt_block_needs *needs,
                  limit_function *limit, uint32_t blocks, uint64_t *amount, uint64_t step,
                  uint64_t most) {
    while (*amount && limit(limits, needs) <= blocks) {
        *amount = *amount > most ? most : (*amount - 1) / step * step;
    }
}

struct gt_sm_threshold gt_sm_threshold_of(const struct gt_sm_limits *limits,
                                          const struct gt_block_needs *needs) {
    struct gt_sm_occupancy before;
    struct gt_sm_occupancy after;
    if (!gt_sm_occupancy_of(limits, needs, &before) ||
        before.limiters & (1U << GT_LIMIT_WARPS | 1U << GT_LIMIT_BLOCKS)) {
        return (struct gt_sm_threshold){0};
    }
    struct gt_block_needs reduced = *needs;
    if (before.limiters & 1U << GT_LIMIT_SHARED) {
        /* Drop the carve-out preference only if that alone lets more blocks fit in shared
         * memory. */
        reduced.prefers_carveout = false;
        reduced.prefers_carveout =
            needs->prefers_carveout && by_shared(limits, &reduced) <= before.blocks;
    }
    lower(limits, &reduced, by_registers, before.blocks, &reduced.registers, REGISTER_STEP,
          limits->thread_registers);
    lower(limits, &reduced, by_shared, before.blocks, &reduced.shared_bytes,
          limits->shared_step_bytes, limits->block_shared_bytes);
    lower(limits, &reduced, by_barriers, before.blocks, &reduced.barriers, 1, limits->barriers);
    if (!gt_sm_occupancy_of(limits, &reduced, &after) || after.blocks <= before.blocks) {
        return (struct gt_sm_threshold){0};
    }
    return (struct gt_sm_threshold){
        .fewer_registers = needs->registers - reduced.registers,
        .fewer_shared_bytes = needs->shared_bytes - reduced.shared_bytes,
        .fewer_barriers = needs->barriers - reduced.barriers,
        .drops_carveout = needs->prefers_carveout && !reduced.prefers_carveout,
        .more_blocks = after.blocks - before.blocks,
    };
}

const char *gt_sm_limiters_text(const struct gt_sm_occupancy *occupancy,
                                char text[GT_OCCUPANCY_TEXT_BYTES]) {
    static const char *const names[GT_LIMIT_COUNT] = {
        [GT_LIMIT_WARPS] = "warps",         [GT_LIMIT_BLOCKS] = "blocks",
        [GT_LIMIT_REGISTERS] = "registers", [GT_LIMIT_SHARED] = "shared memory",
        [GT_LIMIT_BARRIERS] = "barriers",
    };
    unsigned limiters = occupancy->percent < 100 ? occupancy->limiters : 1U << GT_LIMIT_WARPS;
    return gt_limiters_text(names, GT_LIMIT_COUNT, limiters, text, GT_OCCUPANCY_TEXT_BYTES);
}

const char *gt_sm_threshold_text(const struct gt_sm_threshold *threshold,
                                 char text[GT_OCCUPANCY_TEXT_BYTES]) {
    const struct gt_saving savings[] = {
        {threshold->fewer_registers, "fewer register", "fewer registers"},
        {threshold->fewer_shared_bytes, "byte less shared memory", "bytes less shared memory"},
        {threshold->drops_carveout, "the largest carve-out", NULL},
        {threshold->fewer_barriers, "fewer barrier", "fewer barriers"},
    };
    return gt_savings_text(savings, sizeof savings / sizeof *savings, threshold->more_blocks,
                           "block", text, GT_OCCUPANCY_TEXT_BYTES);
}
