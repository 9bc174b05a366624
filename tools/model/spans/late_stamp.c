#include "tools/model/spans/late_stamp.h"

#include "tools/model/spans/stream_work.h"

enum {
    SLACK_NS = 10000, /* for the time that marks take */
    LATE_TIMES = 4,   /* a span that is this many times as long as usual may have a late end */
    LOOK_AHEAD = 256, /* how much marked work is searched for the other kernel */
    /* A kernel with this many threads for each multiprocessor slows down any that runs beside it.
     */
    CROWDING_THREADS = 1024,
};

/* Whether the work is a kernel with a block, and this many threads, for each multiprocessor. */
static bool is_wide(const struct gt_work *work, unsigned threads) {
    const struct gt_op *op = &work->single;
    const struct gt_rec_device *device = work->stream->context->context.device->properties;
    if (work->op_count != 1 || op->kind != GT_OP_KERNEL || !device || !device->processors) {
        return false;
    }
    double blocks = (double)op->grid[0] * op->grid[1] * op->grid[2] / (double)device->processors;
    return blocks >= 1 && blocks * op->block[0] * op->block[1] * op->block[2] >= threads;
}

bool gt_late_stamp_is_possible(const struct gt_work *work) {
    return work->end_is_stamp && is_wide(work, CROWDING_THREADS);
}

/* Only launches of the same shape count, since a larger grid may well take several times as long.
 */
static int64_t usual_ns(const struct gt_work *work, const struct gt_typical *typical) {
    struct gt_likeness likeness = gt_likeness_of(work->ops, 1, NULL, &(uint64_t){0});
    likeness.keys[0] = likeness.keys[2] = likeness.keys[1];
    return gt_time_of(gt_typical_sound_ns(typical, &likeness));
}

static int64_t host_ns(const struct gt_work *work, bool is_stamp, int64_t gpu_ns) {
    const struct gt_context_entry *context = work->stream->context;
    const struct gt_clock *clock = is_stamp ? &context->stamps.clock : &context->events.clock;
    return clock->count ? gt_clock_to_host(clock, gpu_ns) : 0;
}

/* The earliest time at which the work can have started. */
static int64_t earliest_start_ns(const struct gt_work *work) {
    const struct gt_work *previous = work->previous;
    int64_t called_ns = gt_time_of(gt_work_call(work)->start_ns);
    int64_t mark_ns = work->stream->pending->last_mark_ns;
    if (work->has_start_mark) {
        mark_ns = host_ns(work, work->start_is_stamp, work->start_mark_gpu_ns);
    } else if (previous && previous->has_end_mark) {
        mark_ns = host_ns(work, previous->end_is_stamp, previous->end_mark_gpu_ns);
    }
    return mark_ns > called_ns ? mark_ns : called_ns;
}

/* Whether `other` is a wide kernel that ran from `from_ns` to `to_ns` at its usual speed. It could
 * not have, if a crowding kernel had really been running all that time. That proves nothing if
 * it is so long that a loss of that time would not show. */
static bool had_the_gpu(const struct gt_work *other, int64_t from_ns, int64_t to_ns,
                        const struct gt_typical *typical) {
    if (!is_wide(other, 1)) {
        return false;
    }
    int64_t start_ns = earliest_start_ns(other);
    int64_t end_ns = host_ns(other, other->end_is_stamp, other->end_mark_gpu_ns);
    if (start_ns > from_ns + SLACK_NS || end_ns < to_ns - SLACK_NS) {
        return false;
    }
    int64_t usual = usual_ns(other, typical);
    int64_t tolerance_ns = usual / 4 + SLACK_NS;
    return end_ns - start_ns <= usual + tolerance_ns && tolerance_ns < to_ns - from_ns;
}

struct gt_span gt_late_stamp_correct(const struct gt_work *work, struct gt_span span,
                                     const struct gt_typical *typical) {
    int64_t duration_ns = span.end_ns - span.start_ns;
    if (duration_ns <= (int64_t)LATE_TIMES * SLACK_NS || !gt_late_stamp_is_possible(work)) {
        return span;
    }
    int64_t usual = usual_ns(work, typical);
    const struct gt_work *other = work->stream->context->marked.first;
    for (int i = 0; usual && duration_ns / LATE_TIMES > usual && other && i < LOOK_AHEAD;
         i++, other = other->next_queued) {
        if (other->stream != work->stream &&
            had_the_gpu(other, span.start_ns + usual, span.end_ns, typical)) {
            span.end_ns = span.start_ns + usual;
            span.doubtful = true;
            break;
        }
    }
    return span;
}
