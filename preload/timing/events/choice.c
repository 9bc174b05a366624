#include "preload/timing/events/choice.h"

#include "formats/util/hash.h"
#include "preload/base/config.h"
#include "preload/timing/events/overlap.h"
#include "preload/timing/events/queue_room.h"
#include "preload/timing/events/state.h"

/* After a context has had no work for this long, a launch takes some microseconds longer to reach
 * the GPU than calibration found. */
#define PAUSE_NS GT_MS

enum {
    /* Without stamps, a kernel that a dependent launch may follow is timed one time in this many.
     */
    OVERLAP_SAMPLE_PERIOD = 32,
};

static const struct gt_mark_choice events_only = {.start = GT_EVENT, .end = GT_EVENT};

static bool has_dependent_stamps(const struct gt_event_context *context) {
    return gt_stamps_are_usable(&context->stamps) && context->stamps.kernels.are_dependent;
}

/* Copies have queues of their own, and an event next to one holds nothing back. But an event after
 * a kernel goes into the kernels' queue, and would wait there for whatever the copy waits for. */
static struct gt_mark_choice for_transfer_in_one_queue(struct gt_timed_work *work,
                                                       const void *previous_kernel,
                                                       bool follows_graph) {
    struct gt_stream *stream = work->stream;
    struct gt_mark_choice choice = events_only;
    if (!previous_kernel && !follows_graph) {
        return choice;
    }
    bool may_stamp = previous_kernel && has_dependent_stamps(gt_event_context(stream->context)) &&
                     gt_timing_follows_last_mark(gt_stream_timing(stream), work->implicit_waits);
    choice.start = may_stamp ? GT_STAMP : GT_NO_MARK;
    /* Without a start mark, the copy's span would take in a kernel or graph that got no end mark.
     */
    bool follows_unended =
        (follows_graph || !has_dependent_stamps(gt_event_context(stream->context))) &&
        gt_stream_timing(stream)->has_unmarked_work;
    if (!may_stamp && (work->flags & GT_WORK_ENDS_IN_CALL || follows_unended)) {
        work->status = GT_UNTIMED_ONE_QUEUE;
        choice.end = GT_NO_MARK;
    }
    return choice;
}

/* In one hardware queue, an event after a kernel holds back all streams until that kernel ends, and
 * so does any mark after a graph. An event just before the stream's next kernel holds back nothing
 * that this kernel would not. While there is only one stream, there is nothing to hold back. But a
 * kernel's first launch could be one that runs until a later stream tells it to stop. */
GT_COLD static struct gt_mark_choice in_one_queue(struct gt_timed_work *work,
                                                  const struct gt_work_request *request,
                                                  const void *previous_kernel, bool follows_graph) {
    bool is_alone = gt_context_timing(work->stream->context)->stream_count == 1;
    if (request->is_graph && request->is_always_timed) {
        return (struct gt_mark_choice){.start = GT_EVENT, .end = GT_LAST_NODE};
    }
    if (is_alone && !request->loads_kernel) {
        return events_only;
    }
    if (!request->kernel && !request->is_graph) {
        return for_transfer_in_one_queue(work, previous_kernel, follows_graph);
    }
    return work->flags & GT_WORK_ENDS_IN_CALL
               ? events_only
               : (struct gt_mark_choice){.start = GT_EVENT, .end = GT_LATE_EVENT};
}

GT_COLD static struct gt_mark_choice sample_overlapped(struct gt_timed_work *work,
                                                       const struct gt_work_request *request) {
    static _Atomic uint64_t count;
    if (request->loads_kernel || gt_config.mode == GT_MODE_SAMPLED ||
        (gt_hash_mix(0, count++) >> 32) % OVERLAP_SAMPLE_PERIOD == 0) {
        return events_only;
    }
    work->status = GT_UNTIMED_OVERLAP;
    return (struct gt_mark_choice){0};
}

/* A stamp costs the host more than an event does, and on an idle stream it comes too late for the
 * shortest kernels. So a kernel gets stamps only for a reason. */
static struct gt_mark_choice for_kernel(struct gt_timed_work *work,
                                        const struct gt_work_request *request,
                                        const void *previous_kernel, bool is_cold,
                                        uint64_t now_ns) {
    struct gt_stream *stream = work->stream;
    struct gt_event_context *context = gt_event_context(stream->context);
    bool is_overlapped = gt_overlap_expects_dependent(stream, previous_kernel, request);
    if (!gt_stamps_are_usable(&context->stamps)) {
        /* A start event would end the overlap with an unmarked kernel just the same. */
        bool joins_unmarked =
            request->is_dependent && previous_kernel && gt_stream_timing(stream)->has_unmarked_work;
        return is_overlapped || joins_unmarked ? sample_overlapped(work, request) : events_only;
    }
    struct gt_neighbours neighbours = gt_overlap_neighbours(stream, request->launch, now_ns);
    /* A plain stamp holds back the streams that share its queue, as an event does. */
    if (neighbours.share_queues && !context->stamps.kernels.are_dependent) {
        return (struct gt_mark_choice){.start = GT_EVENT, .end = GT_LATE_EVENT};
    }
    /* An opener would keep a dependent launch from overlapping the kernel before it. */
    if (is_cold || (request->loads_kernel && !request->is_dependent)) {
        return (struct gt_mark_choice){.start = GT_OPENER, .end = GT_STAMP, .wants_start = true};
    }
    bool may_wait_for_gpu = neighbours.fill_gpu || neighbours.are_ahead_in_queue ||
                            GT_LOAD_RELAXED(context->sharing_score) >= GT_SHARED_GPU_SCORE;
    if (may_wait_for_gpu || is_overlapped || neighbours.share_queues ||
        gt_context_timing(stream->context)->queue_count == 1 ||
        (GT_LOAD_RELAXED(gt_config.mode) == GT_MODE_STAMPS && gt_overlap_stream_is_busy(stream))) {
        return (struct gt_mark_choice){.start = GT_STAMP,
                                       .end = GT_STAMP,
                                       .wants_start = may_wait_for_gpu && !request->is_dependent};
    }
    return events_only;
}

/* Notes that work is queued in the context, and returns whether that ends a pause. The time is
 * stored only now and then, because all threads read it. */
static bool ends_pause(struct gt_event_context *context, uint64_t now_ns) {
    uint64_t last_ns = GT_LOAD_RELAXED(context->last_work_ns);
    if (now_ns > last_ns + PAUSE_NS / 8) {
        GT_STORE_RELAXED(context->last_work_ns, now_ns);
    }
    return now_ns > last_ns + PAUSE_NS;
}

struct gt_mark_choice gt_choose_marks(struct gt_timed_work *work,
                                      const struct gt_work_request *request, uint64_t now_ns) {
    struct gt_stream *stream = work->stream;
    struct gt_event_stream *events = gt_event_stream(stream);
    const void *previous_kernel = GT_LOAD_RELAXED(events->last_kernel);
    uint64_t last_work_ns = GT_LOAD_RELAXED(events->last_work_ns);
    bool is_cold = ends_pause(gt_event_context(stream->context), now_ns) || !last_work_ns;
    bool follows_graph = GT_LOAD_RELAXED(events->last_was_graph);
    GT_STORE_RELAXED(events->last_kernel, request->kernel);
    GT_STORE_RELAXED(events->last_was_graph, request->is_graph);
    GT_STORE_RELAXED(events->last_work_ns, now_ns);
    /* After a pause on its stream, this work may be at the head of the queue. */
    if (!gt_event_context(stream->context)->has_full_room &&
        !gt_queue_room_admits(stream,
                              now_ns > last_work_ns + PAUSE_NS || request->loads_kernel ||
                                  atomic_exchange(&gt_stream_timing(stream)->has_wait, 0))) {
        work->status = GT_UNTIMED_HELD;
        return (struct gt_mark_choice){0};
    }
    if (request->ends_with_last_node) {
        return (struct gt_mark_choice){.end = GT_LAST_NODE};
    }
    enum gt_timing_mode mode = GT_LOAD_RELAXED(gt_config.mode);
    if (mode == GT_MODE_ALL || mode == GT_MODE_PRECISE) {
        return events_only;
    }
    bool is_plain_launch = request->kernel && !request->flags;
    if (gt_context_timing(stream->context)->queue_count == 1 &&
        !(is_plain_launch && has_dependent_stamps(gt_event_context(stream->context)))) {
        return in_one_queue(work, request, previous_kernel, follows_graph);
    }
    if (!is_plain_launch) {
        return events_only;
    }
    /* With --timing=sampled only the samples come here, so what came just before is not known. */
    return mode == GT_MODE_SAMPLED ? for_kernel(work, request, NULL, false, now_ns)
                                   : for_kernel(work, request, previous_kernel, is_cold, now_ns);
}
