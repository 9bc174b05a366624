/* Chooses the operations that --timing=sampled times.
 *
 * Work is told apart by what it is and by the three operations before it, which in a loop amounts
 * to its place in the step. Each kind is timed at first, and then at random and ever more rarely.
 */
#ifndef GT_PRELOAD_TIMING_SAMPLER_H
#define GT_PRELOAD_TIMING_SAMPLER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* One stream's. Threads that race on it only change which work is timed. */
struct gt_sampler {
    _Atomic uint64_t history;
};

/* `key` is a hash of the work. `now_ns` is the call's start, whose jitter serves as the dice. */
bool gt_sampler_wants(struct gt_sampler *sampler, uint64_t key, uint64_t now_ns);

#endif
