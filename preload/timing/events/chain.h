/* Keeps chains of programmatic dependent launches overlapping. An event between two such kernels
 * ends their overlap, but gtrace must decide on the first kernel's event before it sees the second
 * launch. So this module learns which kernels are followed by a dependent launch while they are
 * still running, and predicts when to leave the event out. It never calls the driver.
 *
 * A kernel's "position" is a hash of the sequence of kernels that led to it, starting from the
 * kernel just before its chain. The same kernel can be in the middle of a chain at one position,
 * and end the chain at another. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CHAIN_H
#define GT_PRELOAD_TIMING_EVENTS_CHAIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The chain on one stream. It needs the stream lock. All zeros means that there is no chain. */
struct gt_chain {
    /* A hash of the stream's newest kernel. It is 0 if the newest work is not a kernel that a
     * dependent launch could overlap. */
    _Atomic uint64_t kernel;
    _Atomic uint64_t position;
    _Atomic uint64_t previous_kernel, previous_position;
    _Atomic uint32_t length;
    /* This run of the chain is timed kernel by kernel, with an event after each. */
    _Atomic bool probing;
};

/* Notes the next piece of work on the stream, and returns whether to leave out the event after it.
 * Call it for every piece of work. `kernel` is a hash of the kernel, or 0 for other work.
 * `continues` says that the work is a dependent launch and that the program queued nothing between
 * it and the previous kernel. */
bool gt_chain_advance(struct gt_chain *chain, uint64_t kernel, bool continues);

/* Call it after a dependent launch whose previous kernel did get an event. `overlapped` says that
 * the event was still pending, so that the two kernels would have overlapped without it. */
void gt_chain_note_overlap(struct gt_chain *chain, bool overlapped);

#endif
