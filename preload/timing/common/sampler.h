/* Chooses the work to time when not all of it can be: with --timing=sampled, and in any mode while
 * marks are scarce.
 *
 * Each piece of work has a key, which is equal for similar work. Its "kind" is given by its own key
 * and the keys of the three pieces before it on the stream. In a loop, a kind therefore stands for
 * one position in the loop's body. The first few pieces of each kind are timed, and later ones at
 * random, with a probability that falls.
 *
 * Chance alone would miss most short incidents and hangs. So a sampler also becomes *eager*, and
 * chooses its next work whatever the kind: when its stream has had no sample for a second, and
 * while the program's waits for the GPU are unusually long. */
#ifndef GT_PRELOAD_TIMING_COMMON_SAMPLER_H
#define GT_PRELOAD_TIMING_COMMON_SAMPLER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/timing/common/work.h"

/* The sampler's state for one stream. It needs no lock: a race only changes which work is timed. */
struct gt_sampler {
    _Atomic uint64_t history; /* a hash of the last three keys */
    /* Work is chosen if a random 32-bit number times its kind's count is below this. */
    _Atomic uint64_t limit;
    _Atomic uint64_t sampled_ns; /* when it last chose work */
    struct gt_sampler *older;    /* in the list of all samplers */
    bool is_listed;
};

/* Call it each time that a stream is put to use. The sampler must never be freed. */
void gt_sampler_begin(struct gt_sampler *sampler);

/* Returns the key of the work that a call is about to queue. */
uint64_t gt_sampler_key(const struct gt_work_request *request);

/* Returns whether --timing=sampled times the work. `key` is a hash that is equal for similar work.
 * `now_ns` is the call's start time, whose jitter is also the source of randomness. */
bool gt_sampler_wants(struct gt_sampler *sampler, uint64_t key, uint64_t now_ns);

/* Whether an unusual wait has made all samplers eager at this time. */
bool gt_sampler_is_in_incident(uint64_t now_ns);

/* Notes a call that has waited for the GPU. `call` is its id. */
void gt_sampler_note_wait(uint64_t call, uint64_t start_ns, uint64_t end_ns);

/* Makes the samplers eager that have chosen nothing for a second. One thread calls it often. */
void gt_sampler_tick(uint64_t now_ns);

/* Returns whether to spend scarce marks on the work. `left` is the fraction of the reserve of marks
 * that is still free. The fewer are left, the rarer the samples, so that the reserve lasts however
 * far the program runs ahead of the GPU. Work whose key is rare is favoured. */
bool gt_sampler_rations(uint64_t key, double left);

#endif
