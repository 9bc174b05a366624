/* Times the work that one call queues. Hooks use this header and control.h, and need not know which
 * kind of mark does the timing. Nothing here waits for the GPU.
 *
 * A hook calls gt_timer_choose and gt_timer_begin, forwards the program's call, calls
 * gt_timer_queued if that succeeded, commits the call's records, and calls gt_timer_end. */
#ifndef GT_PRELOAD_TIMING_TIMER_H
#define GT_PRELOAD_TIMING_TIMER_H

#include "preload/record/call_record.h"
#include "preload/timing/common/work.h"
#include "preload/timing/events/event_timer.h"

/* How a piece of work is timed. Each kind of mark has a subfolder of preload/timing/, and
 * docs/architecture.md says how to add one. The timer switches on the kind, rather than calling
 * through pointers, so that the compiler can inline a launch's whole path. */
enum gt_mark_kind {
    GT_MARKS_NONE,
    GT_MARKS_EVENTS,
};

/* The timing state of one call. It lives on the hook's stack. */
struct gt_timer {
    struct gt_timed_work work;
    enum gt_mark_kind kind;
    bool queued;                  /* the program's call succeeded */
    uint64_t timed_calls_before;  /* the stream's `timed_calls`, before this call was counted */
    struct gt_event_timer events; /* valid if `kind` is GT_MARKS_EVENTS */
};

/* Returns GT_TIMED if the work is to be timed, or else the reason why not. */
enum gt_timing_status gt_timer_choose(struct gt_stream *stream, const struct gt_call_record *call,
                                      const struct gt_work_request *request);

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

/* For a graph launch, after gt_timer_begin: takes `count` marks whose events the graph will record
 * itself, and returns the first. Returns NULL if the launch is not timed with events, or if too few
 * are free. `count` must not be 0. */
const struct gt_mark *gt_timer_take_nodes(struct gt_timer *timer, size_t count);

/* Gives back the marks from gt_timer_take_nodes, if the graph will not record them after all. */
void gt_timer_drop_nodes(struct gt_timer *timer);

/* Notes that the program queued something that gtrace never times, such as a wait or the program's
 * own event. If `takes_time` is true, the next work on the stream gets a start mark. */
void gt_timer_note_untimed(struct gt_stream *stream, bool takes_time);

/* Returns how many calls have queued anything on the stream while its context was being timed. The
 * count wraps around. */
uint32_t gt_timer_count_calls(const struct gt_stream *stream);

#endif
