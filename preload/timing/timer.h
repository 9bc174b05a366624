/* Times the work that one call queues. Hooks use the headers in this folder, and need not know
 * which kind of mark does the timing. Nothing here waits for the GPU.
 *
 * A hook calls gt_timer_choose and gt_timer_begin, forwards the program's call, calls
 * gt_timer_queued if that succeeded, commits the call's records, and calls gt_timer_end. */
#ifndef GT_PRELOAD_TIMING_TIMER_H
#define GT_PRELOAD_TIMING_TIMER_H

#include "preload/record/call_record.h"
#include "preload/timing/common/work.h"
#include "preload/timing/events/event_timer.h"

/* The timing state of one call. It lives on the hook's stack. */
struct gt_timer {
    struct gt_timed_work work;
    bool has_begun;              /* the work was chosen for timing, so the fields below are valid */
    uint64_t timed_calls_before; /* the stream's `timed_calls`, before this call was counted */
    struct gt_event_timer events;
};

/* Returns GT_TIMED if the work is to be timed, or else the reason why not. It may add to the
 * request's flags. */
enum gt_timing_status gt_timer_choose(struct gt_stream *stream, const struct gt_call_record *call,
                                      struct gt_work_request *request);

/* If `status` is GT_TIMED, takes the stream lock and queues a start mark where one is needed. The
 * stream must not be part of a graph capture. */
void gt_timer_begin(struct gt_timer *timer, struct gt_stream *stream, enum gt_timing_status status,
                    const struct gt_call_record *call, const struct gt_work_request *request);

/* Queues the end mark. Call it as soon as the program's call has returned with success. Returns the
 * WORK record, which the caller must follow with one record for each of its `operations`. */
struct gt_rec_work gt_timer_queued(struct gt_timer *timer, const struct gt_call_record *call,
                                   uint64_t operations);

/* Hands the marks to the poller, or returns them to their pool if the call failed, and releases the
 * stream lock. Call it after the call's records are committed, so that the trace has each call
 * before its marks. */
void gt_timer_end(struct gt_timer *timer, const struct gt_call_record *call);

/* For a graph launch, after gt_timer_begin: prepares for the readings of the `count` stamps in the
 * shadow graph with this number. Returns false if the launch is not timed, or if there is no room
 * for the readings. The shadow graph must then not be launched. */
bool gt_timer_expect_nodes(struct gt_timer *timer, uint32_t graph, size_t count);

/* Undoes gt_timer_expect_nodes, if the shadow graph is not launched after all. */
void gt_timer_drop_nodes(struct gt_timer *timer);

/* Notes that the program queued something that gtrace never times, such as a wait or the program's
 * own event. If `takes_time` is true, the next work on the stream gets a start mark. */
void gt_timer_note_untimed(struct gt_stream *stream, bool takes_time);

#endif
