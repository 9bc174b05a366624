/* Chains of programmatic dependent launches. An event between two such kernels ends their overlap,
 * but the first one's event is queued before the second is known. So this learns which kernels are
 * followed, while still running, by a dependent one, and says to leave their events out. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CHAIN_H
#define GT_PRELOAD_TIMING_EVENTS_CHAIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* One stream's, for the thread whose turn it is there. All zeros has no kernel to follow. */
struct gt_chain {
    _Atomic uint64_t kernel; /* the newest work, if it is a kernel that another could overlap */
    _Atomic uint64_t place;  /* a hash of the chain up to that kernel */
    _Atomic uint64_t previous_kernel, previous_place;
    _Atomic uint32_t length;
    _Atomic bool probing;
};

/* Moves on to the stream's next work; `kernel` is 0 for anything else. It `follows` if it is a
 * dependent launch with nothing between it and the kernel before. Returns whether to leave out the
 * event after it. */
bool gt_chain_advance(struct gt_chain *chain, uint64_t kernel, bool follows);

/* Once a launch that follows an event has been made: whether that event was still to come. */
void gt_chain_note_overlap(struct gt_chain *chain, bool overlapped);

/* A thread ends its chain when it waits for anything, and so may use a stream that the program has
 * passed to another thread. It does so between these two; the first returns false if it may not. */
bool gt_chain_begin_closing(void);
void gt_chain_end_closing(void);

/* Before a stream is captured or destroyed, once any later closing will see that and keep away. */
void gt_chain_await_closing(void);

#endif
