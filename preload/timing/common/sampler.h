/* Chooses the work that --timing=sampled times.
 *
 * Two pieces of work are of the same kind if they are alike and so are the three before each. In a
 * loop, a kind is therefore one position in the step. Each kind is timed the first few times, and
 * after that at random, with a probability that falls. */
#ifndef GT_PRELOAD_TIMING_COMMON_SAMPLER_H
#define GT_PRELOAD_TIMING_COMMON_SAMPLER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The state of one stream. Threads that race on it only change which work is timed. */
struct gt_sampler {
    _Atomic uint64_t history; /* a hash of the last three keys */
};

/* Returns whether to time the work. `key` is a hash of the work. `now_ns` is the call's start time,
 * whose jitter also serves as the random number. */
bool gt_sampler_wants(struct gt_sampler *sampler, uint64_t key, uint64_t now_ns);

#endif
