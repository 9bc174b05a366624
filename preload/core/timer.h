/* Times the work that one call queues: an event after it, and one before it only where the previous
 * event and the call's return do not say when it began. Nothing here waits for the GPU. */
#ifndef GT_PRELOAD_CORE_TIMER_H
#define GT_PRELOAD_CORE_TIMER_H

#include "preload/core/stream.h"

struct gt_timer {
    struct gt_stream *stream;
    struct gt_mark *start; /* only where it is needed */
    struct gt_mark *last;  /* after the work or, if that ends in the call, before it */
    struct gt_mark *nodes; /* inside a graph, linked in their order */
    uint64_t flags;        /* gt_work_flag */
    uint64_t visits, seen_work;
    enum gt_timing timing;
    bool queued;
};

/* Before the call, on a stream that is not being captured. Or `late`, after it, for a stream that
 * was not known until then; what else is queued there is not known either. */
void gt_timer_begin(struct gt_timer *timer, struct gt_stream *stream, uint64_t flags, bool late);

/* Next, for a graph that will record events of ours itself: fills `timer->nodes`. Returns false,
 * with none taken, if the launch is not timed or the pool lacks that many. */
bool gt_timer_take_nodes(struct gt_timer *timer, size_t count);

/* If they will not be recorded after all. */
void gt_timer_drop_nodes(struct gt_timer *timer);

/* As soon as the call has returned with success. Adds the WORK record, which `operations` records
 * must follow. */
void gt_timer_queued(struct gt_timer *timer, struct gt_scope *scope, uint64_t operations);

/* After the scope is committed, whether or not the call succeeded. */
void gt_timer_end(struct gt_timer *timer, const struct gt_scope *scope);

/* The program queued something that is not timed. If it `takes_time`, the next work on that stream
 * cannot count from the previous mark. */
void gt_timer_note_other(struct gt_stream *stream, bool takes_time);

#endif
