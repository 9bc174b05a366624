/* A context's marks: a bounded set of events that go round between the hooks and the poller. */
#ifndef GT_PRELOAD_TIMING_EVENTS_MARK_POOL_H
#define GT_PRELOAD_TIMING_EVENTS_MARK_POOL_H

#include <stdatomic.h>
#include <stdint.h>

#include "formats/trace/schema.h"

enum {
    GT_POOL_MARKS = 16384
};

struct gt_mark {
    void *event;           /* NULL until its first use */
    _Atomic uint64_t call; /* the stream that last had it may look */
    uint64_t stream;
    enum gt_mark_role role;
    _Atomic uint32_t next_spare; /* index plus 1 */
    struct gt_mark *next;
};

/* Lock-free, for any thread. All zeros is a full pool. */
struct gt_mark_pool {
    _Atomic uint64_t spare; /* a count of changes, then the first one's index plus 1 */
    _Atomic uint32_t used;  /* marks beyond this have never been taken */
    struct gt_mark marks[GT_POOL_MARKS];
};

/* NULL if all are out. */
struct gt_mark *gt_mark_pool_take(struct gt_mark_pool *pool);
void gt_mark_pool_give(struct gt_mark_pool *pool, struct gt_mark *mark);

/* Marks to give back in one step, which disturbs the threads that take them less. */
struct gt_mark_batch {
    struct gt_mark *first, *last;
    unsigned count;
};

void gt_mark_pool_gather(struct gt_mark_pool *pool, struct gt_mark_batch *batch,
                         struct gt_mark *mark);
void gt_mark_pool_give_batch(struct gt_mark_pool *pool, struct gt_mark_batch *batch);

/* For a pool that nobody is using, whose events have died with their context. */
void gt_mark_pool_reset(struct gt_mark_pool *pool);

#endif
