/* Fast hashes of integers. The library and the model both use them to recognize repeats of the same
 * kind of work. The hashes are never stored in a trace, so the functions may change. */
#ifndef GT_FORMATS_UTIL_HASH_H
#define GT_FORMATS_UTIL_HASH_H

#include <stdint.h>

static inline uint64_t gt_hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash * UINT64_C(0xd6e8feb86659fd93) + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Returns `history` with `key` shifted in. A history holds the top 20 bits of each of the last
 * three keys. */
static inline uint64_t gt_hash_mix_history(uint64_t history, uint64_t key) {
    return (history << 20 | key >> 44) & ((UINT64_C(1) << 60) - 1);
}

#endif
