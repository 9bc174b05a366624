/* Times the work that one call queues: an event after it, and one before it only where the previous
 * event and the call's return do not say when it began. Nothing here waits for the GPU. */
#ifndef GT_PRELOAD_TIMING_TIMER_H
#define GT_PRELOAD_TIMING_TIMER_H

#include "preload/gpu/stream.h"

/* What a call is about to queue. */
struct gt_work_request {
    uint64_t flags;     /* gt_work_flag */
    uint64_t key;       /* a hash that is the same for work that is alike */
    const void *kernel; /* its handle; NULL for other work */
    bool dependent;     /* a programmatic dependent launch */
    bool loads;         /* the kernel's first launch here, which may wait for the GPU to load it */
    bool is_wanted;     /* even when sampling */
    bool may_block;     /* the call can wait for the GPU, and other threads must not wait for it */
    bool late; /* it is queued already, on a stream that was not known; nor is what else is there */
};

struct gt_timer {
    struct gt_stream *stream;
    struct gt_mark *start; /* only where it is needed */
    struct gt_mark *last;  /* after the work or, if that ends in the call, before it */
    struct gt_mark *nodes; /* inside a graph, linked in their order */
    struct gt_gate gate;
    uint64_t flags; /* gt_work_flag */
    uint64_t visits, seen_work;
    enum gt_timing_status timing;
    bool visiting, queued;
    bool may_chain, follows_mark; /* a dependent launch, and one that has an event before it */
    bool took_time; /* its beginning did, so the call starts later than it was stamped */
};

/* Before the call: whether to time it, and if not, why. */
enum gt_timing_status gt_timer_choose(struct gt_stream *stream,
                                      const struct gt_call_record *call_record,
                                      const struct gt_work_request *request);

/* Then, on a stream that is not being captured. */
void gt_timer_begin(struct gt_timer *timer, struct gt_stream *stream, enum gt_timing_status timing,
                    const struct gt_call_record *call_record,
                    const struct gt_work_request *request);

/* Next, for a graph that will record events of ours itself: fills `timer->nodes`. Returns false,
 * with none taken, if the launch is not timed or the pool lacks that many. */
bool gt_timer_take_nodes(struct gt_timer *timer, size_t count);

/* If they will not be recorded after all. */
void gt_timer_drop_nodes(struct gt_timer *timer);

/* As soon as the call has returned with success. Gives the WORK record, which `operations` records
 * must follow. */
struct gt_rec_work gt_timer_queued(struct gt_timer *timer, const struct gt_call_record *call_record,
                                   uint64_t operations);

/* After the scope is committed, whether or not the call succeeded. */
void gt_timer_end(struct gt_timer *timer, const struct gt_call_record *call_record);

/* The program queued something that is not timed. If it `takes_time`, the next work on that stream
 * cannot count from the previous mark. */
void gt_timer_note_other(struct gt_stream *stream, bool takes_time);

/* How many calls have queued anything on the stream, while its context is timed. It wraps. */
uint32_t gt_timer_count_calls(const struct gt_stream *stream);

#endif
