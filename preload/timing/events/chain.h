/* Keeps chains of programmatic dependent launches overlapping. An event between two such kernels
 * ends their overlap. But the first kernel's event would be recorded before gtrace sees the second
 * launch. So this module learns which kernels are followed by a dependent launch while they are
 * still running, and predicts when to leave the event out. It never calls the driver.
 *
 * A kernel's "position" is a hash of the kernel before its chain and of the chain up to it. The
 * same kernel can be in the middle of a chain at one position, and end the chain at another. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CHAIN_H
#define GT_PRELOAD_TIMING_EVENTS_CHAIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The chain on one stream. It needs the stream lock. All zeros means that there is no chain. */
struct gt_chain {
    /* A hash of the newest work if that is a kernel which another could overlap; else 0. */
    _Atomic uint64_t kernel;
    _Atomic uint64_t position;
    _Atomic uint64_t previous_kernel, previous_position;
    _Atomic uint32_t length;
    _Atomic bool probing; /* this time, each kernel of the chain gets its event */
};

/* Call it for each piece of work on the stream. `kernel` is a hash of the kernel, or 0 for other
 * work. `continues` says that the work is a dependent launch and that the program queued nothing
 * between it and the previous kernel. Returns whether to leave out the event after this work. */
bool gt_chain_advance(struct gt_chain *chain, uint64_t kernel, bool continues);

/* Call it after a dependent launch whose previous kernel did get an event. `overlapped` says that
 * the event was still pending, so that the two kernels would have overlapped without it. */
void gt_chain_note_overlap(struct gt_chain *chain, bool overlapped);

#endif
