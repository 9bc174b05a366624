// The model of time: when the first item of a stream starts and ends.
#include "tests/fakes/cuda/internal.h"
#include "tests/fakes/cuda/sim.h"

enum {
    WORK_AFTER_SUBMIT_NS = 6000,
    WORK_AFTER_PREVIOUS_NS = 2000,
    EVENT_AFTER_SUBMIT_NS = 4000,
    EVENT_AFTER_PREVIOUS_NS = 1000,
    STAMP_AFTER_PREVIOUS_NS = 1700,
    DEPENDENT_STAMP_AFTER_PREVIOUS_NS = 700,
    // With this delay, a kernel that was queued before the release waits only for the opener.
    OPENER_AFTER_RELEASE_NS = WORK_AFTER_SUBMIT_NS - WORK_AFTER_PREVIOUS_NS,
    OPENER_LIMIT_NS = 100000,
    POLL_NS = 1000,
    MEETING_POLL_NS = 150000, // Long enough that a waiting call sleeps.
};

// What the streams of a device compete for.
struct device {
    int64_t engine_free_ns[SIM_ENGINES];
    // The latest kernel that fills the GPU.
    struct {
        const struct sim_stream *stream;
        uint64_t item_id;
        int64_t start_ns, end_ns;
    } full;
};

static struct device devices[SIM_MAX_DEVICES];

static struct device *device_of(const struct sim_stream *stream) {
    return &devices[stream->object.context->device];
}

static int64_t plus(int64_t time_ns, int64_t duration_ns) {
    return time_ns + sim_earlier(duration_ns, SIM_NEVER - time_ns);
}

// Returns the first time from `time_ns` on that is not in another process's time slice.
static int64_t in_own_slice(int64_t time_ns) {
    int64_t slice_ns = sim_config()->slice_ns;
    bool foreign = slice_ns && time_ns / slice_ns % 2;
    return foreign ? plus(time_ns, slice_ns - time_ns % slice_ns) : time_ns;
}

// Returns the first time from `time_ns` on at which no other stream's kernel fills the GPU.
static int64_t with_room(const struct sim_stream *stream, int64_t time_ns) {
    const struct device *device = device_of(stream);
    bool full = device->full.stream != stream && time_ns >= device->full.start_ns &&
                time_ns < device->full.end_ns;
    return full ? device->full.end_ns : time_ns;
}

static int64_t stamp_start(const struct sim_stream *stream, const struct sim_item *item,
                           int64_t previous_ns) {
    bool dependent = item->op.kernel.dependent;
    int64_t arrives_ns = item->submit_ns + WORK_AFTER_SUBMIT_NS;
    int64_t start_ns =
        sim_later(arrives_ns, previous_ns + (dependent ? DEPENDENT_STAMP_AFTER_PREVIOUS_NS
                                                       : STAMP_AFTER_PREVIOUS_NS));
    if (dependent && item->op.in_graph) {
        return start_ns;
    }
    if (dependent && stream->overlap_ns && !stream->last_was_stamp && !stream->last_had_waves &&
        arrives_ns < start_ns) {
        // The stamp takes its place on the GPU while the kernel before it runs.
        return sim_later(start_ns, with_room(stream, sim_later(arrives_ns, stream->overlap_ns)));
    }
    return in_own_slice(with_room(stream, start_ns));
}

static int64_t work_start(const struct sim_stream *stream, const struct sim_item *item,
                          int64_t unblocked_ns) {
    const struct sim_op *op = &item->op;
    if (sim_op_is_stamp(op)) {
        return stamp_start(stream, item, sim_later(stream->last_end_ns, unblocked_ns));
    }
    bool overlaps = op->kind == SIM_OP_KERNEL && op->kernel.dependent && stream->overlap_ns;
    int64_t follows_ns = overlaps ? stream->overlap_ns : stream->last_end_ns;
    int64_t start_ns = sim_later(sim_later(follows_ns, unblocked_ns) + WORK_AFTER_PREVIOUS_NS,
                                 item->submit_ns + WORK_AFTER_SUBMIT_NS);
    if (op->kind == SIM_OP_KERNEL) {
        return in_own_slice(with_room(stream, start_ns));
    }
    return op->engine ? sim_later(start_ns, device_of(stream)->engine_free_ns[op->engine])
                      : start_ns;
}

static int64_t event_end(const struct sim_item *item, int64_t previous_ns) {
    int64_t arrives_ns = item->submit_ns + EVENT_AFTER_SUBMIT_NS;
    int64_t follows_ns = previous_ns + EVENT_AFTER_PREVIOUS_NS;
    return arrives_ns > follows_ns ? in_own_slice(arrives_ns) : follows_ns;
}

static int64_t schedule_opener(struct sim_item *item, int64_t now_ns) {
    item->end_ns = plus(item->start_ns, OPENER_LIMIT_NS);
    if (!sim_opener_look(item)) {
        item->closed_ns = now_ns;
        return sim_earlier(item->end_ns, sim_later(item->start_ns, now_ns + POLL_NS));
    }
    int64_t released_ns = sim_later(item->opened_ns + OPENER_AFTER_RELEASE_NS, item->closed_ns);
    return item->end_ns = sim_earlier(item->end_ns, sim_later(item->start_ns, released_ns));
}

static int64_t schedule_value_wait(struct sim_item *item, int64_t now_ns) {
    int64_t opened_ns = item->opened_ns ? sim_later(item->start_ns, item->opened_ns) : now_ns;
    bool over = sim_op_wait_is_over(&item->op);
    item->opened_ns = over ? item->opened_ns : 0;
    item->end_ns = over ? opened_ns : SIM_NEVER;
    return sim_earlier(item->end_ns, now_ns + POLL_NS);
}

// The kernel's duration is SIM_NEVER until its meeting has told when it ends.
static int64_t schedule_meeting(struct sim_item *item, int64_t now_ns) {
    struct gt_sim_meeting *meeting = item->op.kernel.meeting;
    int64_t end_ns = item->begun ? meeting->end_ns(meeting, item->id, item->start_ns) : 0;
    item->end_ns = end_ns ? sim_later(end_ns, item->start_ns) : SIM_NEVER;
    item->op.duration_ns = end_ns ? item->end_ns - item->start_ns : SIM_NEVER;
    return end_ns ? item->end_ns : sim_later(now_ns, item->start_ns) + MEETING_POLL_NS;
}

static int64_t schedule_host_function(struct sim_item *item, CUresult error) {
    if (!item->handed_over) {
        item->handed_over = true;
        item->result = error;
        sim_host_functions_wake();
    }
    return item->host_finished ? item->end_ns : SIM_NEVER;
}

struct sim_item *sim_schedule_awaited(const struct sim_item *item) {
    if (item->after && !item->after->done) {
        return item->after;
    }
    struct sim_item *blocker = item->blocker;
    return blocker && !blocker->done && !blocker->passed_ns ? blocker : NULL;
}

int64_t sim_schedule(const struct sim_stream *stream, struct sim_item *item, int64_t now_ns) {
    CUresult error = stream->object.context->error;
    if (!item->submit_ns) {
        return now_ns + 1;
    }
    if (error && item->op.kind != SIM_OP_HOST) {
        return item->end_ns = now_ns;
    }
    if (sim_schedule_awaited(item)) {
        return item->end_ns = SIM_NEVER;
    }
    if (item->op.kind == SIM_OP_WAIT) {
        return item->end_ns = sim_later(stream->last_end_ns, item->after->end_ns);
    }
    int64_t unblocked_ns = item->blocker ? item->blocker->passed_ns : 0;
    int64_t previous_ns = sim_later(stream->last_end_ns, unblocked_ns);
    if (item->op.kind == SIM_OP_EVENT) {
        return item->passed_ns = item->end_ns = event_end(item, previous_ns);
    }
    item->passed_ns = sim_later(previous_ns, 1);
    if (!item->begun) {
        item->start_ns = work_start(stream, item, unblocked_ns);
    }
    if (item->op.kind == SIM_OP_KERNEL && item->op.kernel.stamp.holds) {
        return schedule_opener(item, now_ns);
    }
    if (item->op.kind == SIM_OP_KERNEL && item->op.kernel.meeting &&
        item->op.duration_ns == SIM_NEVER) {
        return schedule_meeting(item, now_ns);
    }
    if (item->op.kind != SIM_OP_HOST && item->op.kind != SIM_OP_WAIT_VALUE) {
        return item->end_ns = sim_later(previous_ns, plus(item->start_ns, item->op.duration_ns));
    }
    if (now_ns < item->start_ns) {
        return item->start_ns;
    }
    return item->op.kind == SIM_OP_HOST ? schedule_host_function(item, error)
                                        : schedule_value_wait(item, now_ns);
}

bool sim_schedule_must_begin(const struct sim_item *item) {
    return !item->begun && item->start_ns && (item->op.kind == SIM_OP_KERNEL || item->op.engine);
}

void sim_schedule_begin(const struct sim_stream *stream, struct sim_item *item) {
    struct device *device = device_of(stream);
    item->begun = true;
    if (item->op.engine) {
        device->engine_free_ns[item->op.engine] = item->end_ns;
    } else if (item->op.kernel.fills_gpu && item->end_ns > device->full.end_ns) {
        device->full.stream = stream;
        device->full.item_id = item->id;
        device->full.start_ns = item->start_ns;
        device->full.end_ns = item->end_ns;
    }
}

// Returns what the stream's overlap_ns is after the item.
static int64_t overlap_after(const struct sim_stream *stream, const struct sim_item *item) {
    const struct sim_op *op = &item->op;
    if (op->kind == SIM_OP_WAIT) {
        return item->programmatic ? item->after->overlap_ns : 0;
    }
    if (!sim_op_is_stamp(op)) {
        return op->kind == SIM_OP_KERNEL ? item->start_ns : 0;
    }
    bool on_time = item->end_ns == stream->last_end_ns + DEPENDENT_STAMP_AFTER_PREVIOUS_NS;
    return op->kernel.dependent && on_time ? stream->overlap_ns : 0;
}

void sim_schedule_end(struct sim_stream *stream, struct sim_item *item) {
    struct device *device = device_of(stream);
    if (device->full.item_id == item->id) {
        device->full.end_ns = item->end_ns; // A fault or its context's end can cut a kernel short.
    }
    stream->overlap_ns = item->overlap_ns = overlap_after(stream, item);
    stream->last_was_stamp = sim_op_is_stamp(&item->op);
    stream->last_had_waves = item->op.kind == SIM_OP_KERNEL && item->op.kernel.has_waves;
    stream->last_end_ns = item->end_ns;
}
