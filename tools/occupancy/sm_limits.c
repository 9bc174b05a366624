#include "tools/occupancy/sm_limits.h"

#include <stddef.h>

enum {
    KIB = 1024
};

static const struct architecture {
    uint32_t major, minor, warps, blocks, barriers, block_registers_k, shared_kib, block_shared_kib;
} architectures[] = {
    /* clang-format off */
    { 5, 0, 64, 32,  0, 64,  64,  48},
    { 5, 2, 64, 32,  0, 64,  96,  48},
    { 5, 3, 64, 32,  0, 32,  64,  48},
    { 6, 0, 64, 32,  0, 64,  64,  48},
    { 6, 1, 64, 32,  0, 64,  96,  48},
    { 6, 2, 64, 32,  0, 32,  64,  48},
    { 7, 0, 64, 32,  0, 64,  96,  96},
    { 7, 2, 64, 32,  0, 64,  96,  96},
    { 7, 5, 32, 16,  0, 64,  64,  64},
    { 8, 0, 64, 32,  0, 64, 164, 163},
    { 8, 6, 48, 16,  0, 64, 100,  99},
    { 8, 7, 48, 16,  0, 64, 164, 163},
    { 8, 8, 48, 16,  0, 64, 100,  99},
    { 8, 9, 48, 24,  0, 64, 100,  99},
    { 9, 0, 64, 32, 64, 64, 228, 227},
    {10, 0, 64, 32, 64, 64, 228, 227},
    {10, 1, 48, 24, 24, 64, 228, 227}, /* CUDA 13 renamed 10.1 to 11.0 */
    {10, 3, 64, 32, 64, 64, 228, 227},
    {11, 0, 48, 24, 24, 64, 228, 227},
    {12, 0, 48, 24, 24, 64, 100,  99},
    {12, 1, 48, 24, 24, 64, 100,  99},
    /* clang-format on */
};

bool gt_sm_limits_of(uint64_t major, uint64_t minor, struct gt_sm_limits *limits) {
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++) {
        const struct architecture *row = &architectures[i];
        if (row->major != major || row->minor != minor) {
            continue;
        }
        *limits = (struct gt_sm_limits){
            .warps = row->warps,
            .blocks = row->blocks,
            .registers = 64 * KIB,
            .shared_bytes = row->shared_kib * KIB,
            .block_threads = 1024,
            .block_registers = row->block_registers_k * KIB,
            .block_shared_bytes = row->block_shared_kib * KIB,
            .reserved_shared_bytes = major >= 8 ? KIB : 0,
            .thread_registers = 255,
            .register_files = major == 6 && minor == 0 ? 2 : 4,
            .shared_step_bytes = major >= 8 ? 128 : 256,
            .barriers = row->barriers,
            .has_carveout = major >= 7,
            .least_carveout_bytes = major == 7 && minor == 5 ? 32 * KIB : 0,
        };
        return true;
    }
    return false;
}

/* The possible sizes of an SM's shared memory are `shared_bytes`, and each of `sizes_kib` that lies
 * between `least_carveout_bytes` and `shared_bytes`. */
uint32_t gt_sm_carveout_bytes(const struct gt_sm_limits *limits, uint64_t bytes) {
    static const uint32_t sizes_kib[] = {0, 8, 16, 32, 64, 100, 132, 164, 196};
    for (size_t i = 0; limits->has_carveout && i < sizeof sizes_kib / sizeof *sizes_kib; i++) {
        uint32_t size = sizes_kib[i] * KIB;
        if (size >= bytes && size >= limits->least_carveout_bytes && size < limits->shared_bytes) {
            return size;
        }
    }
    return limits->shared_bytes;
}
