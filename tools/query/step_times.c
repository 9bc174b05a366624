#include "tools/query/step_times.h"

#include <stdlib.h>

#include "tools/base/numbers.h"
#include "tools/base/span_union.h"
#include "tools/model/modes.h"

enum {
    RUN_BYTES = 4 << 20,
    BUSY_SHARES = GT_SHARE_COPIES + 1,
};

struct span {
    uint64_t start_ns, end_ns;
    uint32_t gpu, share;
};

struct stream {
    uint32_t gpu;    /* an index into meter.gpus */
    bool is_in_loop; /* the loop's usual operations use it */
};

struct gpu {
    bool is_used;
    /* Each covers its own share and those before it. */
    struct gt_span_union busy[BUSY_SHARES];
    uint64_t counted_ns[BUSY_SHARES];
};

struct meter {
    struct gt_step_times *times;
    struct gt_spill_array *steps;
    struct gt_sorter *spans;
    struct stream *streams;
    struct gpu *gpus;
    size_t gpu_count;

    /* The step that is being measured. Before the first, it stands for start-up. */
    struct gt_loop_step step;
    bool has_begun, has_untimed, is_closed, is_range_ended;
    /* Its latest operation has no time and no wait after it, so it may run on into the next. */
    bool ends_untimed;
    bool awaits_gpu;       /* its time starts only with its first operation */
    uint64_t host_ns;      /* the end of its latest call */
    uint64_t range_end_ns; /* the end of the range that it begins with, or 0 */
    uint64_t gpu_ns;       /* the end of its operations */
    uint64_t opened_ns;    /* when a recording window opened, until the next symbol */
    bool was_switched;     /* a window may have closed anywhere in a step, not only at its end */
    /* The time in allocations and frees since `host_ns`. It counts for the work that follows. */
    uint64_t allocation_ns;
};

static void number_gpus(struct meter *meter) {
    const struct gt_trace *trace = meter->times->trace;
    struct gt_idmap by_number = {0};
    meter->streams = gt_alloc((trace->stream_count + 1) * sizeof *meter->streams);
    meter->gpus = gt_alloc((trace->stream_count + 1) * sizeof *meter->gpus);
    for (size_t i = 0; i < trace->stream_count; i++) {
        uint64_t number = trace->streams[i]->context->device->number;
        struct gpu *gpu = gt_idmap_get(&by_number, number);
        if (!gpu) {
            gt_put(&by_number, number, gpu = &meter->gpus[meter->gpu_count++]);
        }
        meter->streams[i].gpu = (uint32_t)(gpu - meter->gpus);
    }
    gt_idmap_clear(&by_number, NULL);
}

static uint64_t done_ns(const struct meter *meter) {
    return gt_max(meter->host_ns, meter->gpu_ns);
}

/* Ends the current step, if any, on the host at `host_ns`, and begins the next there. */
static void turn(struct meter *meter, uint64_t host_ns) {
    struct gt_loop_step *step = &meter->step;
    step->host_end_ns = meter->host_ns = gt_max(host_ns, step->host_start_ns);
    step->end_ns = gt_max(step->start_ns, done_ns(meter));
    step->figures.ns = step->end_ns - step->start_ns;
    const struct gt_trace *trace = meter->times->trace;
    const struct gt_mode_change *change = gt_mode_change_at(trace, step->host_end_ns);
    step->mode = (uint8_t)(change ? change->mode : trace->mode);
    step->backtrace = (uint8_t)(change ? change->backtrace : trace->backtrace);
    step->figures.shares_ns[meter->has_untimed ? GT_SHARE_UNKNOWN : GT_SHARE_IDLE] =
        step->figures.ns;
    if (meter->has_begun) {
        gt_spill_array_add(meter->steps, step);
    }
    *step = (struct gt_loop_step){.index = meter->steps->count,
                                  .phase = GT_STEP_STEADY,
                                  .start_ns = step->end_ns,
                                  .host_start_ns = step->host_end_ns};
    meter->has_begun = true;
    meter->has_untimed = meter->ends_untimed;
    step->certainty = meter->has_untimed ? GT_ESTIMATE : GT_CERTAIN;
    meter->gpu_ns = 0;
}

/* An opening repeats the ranges that are open. */
static bool is_repeated_range(const struct meter *meter, const struct gt_step_event *event) {
    return event->kind == GT_EVENT_RANGE && event->call_start_ns == meter->opened_ns;
}

/* The host's work before a step's first operation, such as loading its data, is a part of it. */
static void begin_step(struct meter *meter, const struct gt_step_event *event) {
    bool is_range = event->kind == GT_EVENT_RANGE;
    bool is_first = !meter->has_begun;
    /* A range's step runs up to the next range, but not through a break in the recording. */
    uint64_t last_ns = is_range ? gt_max(meter->host_ns, meter->range_end_ns) : meter->host_ns;
    turn(meter, is_first || (is_range && !meter->opened_ns)
                    ? event->call_start_ns
                    : gt_min(last_ns, event->call_start_ns));
    meter->range_end_ns = is_range ? event->call_end_ns : 0;
    if (meter->opened_ns || (is_first && meter->times->cuts->lacks_start)) {
        /* The GPU may still be running work that the trace lacks. */
        meter->step.start_ns = gt_max(meter->step.start_ns, event->call_start_ns);
        meter->step.host_start_ns =
            gt_max(meter->step.host_start_ns, is_range ? event->call_start_ns : meter->opened_ns);
        meter->awaits_gpu = true;
    }
    if (is_first) {
        meter->allocation_ns = 0;
    }
    /* The host's work before the first operation may have fallen into a pause. */
    bool lacks_beginning = meter->was_switched && meter->opened_ns &&
                           (is_range ? is_repeated_range(meter, event) : !is_first);
    if ((is_first && meter->times->cuts->is_first_partial) || lacks_beginning ||
        (event->quality == GT_UNFINISHED && meter->times->cuts->lacks_end)) {
        meter->step.phase = GT_STEP_PARTIAL;
    }
    meter->opened_ns = 0;
}

/* A window has opened in the middle of a step. What came before the break and what comes after it
 * are partial steps, so that neither holds the break. */
static void resume_step(struct meter *meter, const struct gt_step_event *event) {
    meter->step.phase = GT_STEP_PARTIAL;
    if (meter->has_begun && !meter->is_closed) {
        turn(meter, meter->host_ns);
        meter->step.phase = GT_STEP_PARTIAL;
        meter->step.start_ns = gt_max(meter->step.start_ns, event->call_start_ns);
        meter->step.host_start_ns = gt_max(meter->step.host_start_ns, meter->opened_ns);
        meter->awaits_gpu = true;
    }
    meter->opened_ns = 0;
}

static void end_call(struct meter *meter, const struct gt_step_event *event) {
    struct gt_step_figures *figures = &meter->step.figures;
    meter->host_ns = gt_max(meter->host_ns, event->call_end_ns);
    figures->allocation_ns += meter->allocation_ns;
    meter->allocation_ns = 0;
    if (event->is_wait) {
        meter->ends_untimed = false;
        figures->waits++;
        figures->wait_ns += event->call_end_ns - event->call_start_ns;
    }
}

static struct span add_span(struct meter *meter, const struct gt_step_event *event) {
    const struct stream *stream = &meter->streams[event->stream];
    struct span span = {event->start_ns, event->end_ns, stream->gpu,
                        event->kind == GT_EVENT_LAUNCH       ? GT_SHARE_KERNELS
                        : event->kind == GT_EVENT_COLLECTIVE ? GT_SHARE_COMMUNICATION
                                                             : GT_SHARE_COPIES};
    if (span.end_ns) {
        *(struct span *)gt_sorter_add(meter->spans) = span;
    }
    return span;
}

static void count_op(struct meter *meter, const struct gt_step_event *event) {
    const struct gt_step_times *times = meter->times;
    struct gt_loop_step *step = &meter->step;
    step->figures.launches += event->kind <= GT_EVENT_COLLECTIVE;
    step->figures.first_launches += event->is_first;
    step->figures.copies += event->kind == GT_EVENT_COPY;
    if (times->loop->presence[event->symbol]) {
        meter->streams[event->stream].is_in_loop = true;
    } else if (event->symbol && !step->figures.extra_ops++ && times->sites) {
        const struct gt_op *op = &times->events->symbols[event->symbol]->op;
        const struct gt_site *site = gt_sites_find(times->sites, op->call.place, op->kernel);
        step->extra_site = site->is_in_code ? site : NULL;
    }
    meter->ends_untimed = event->quality >= GT_UNTIMED && !event->end_ns;
    if (event->quality >= GT_UNTIMED) {
        step->certainty = GT_ESTIMATE;
        meter->has_untimed |= !event->end_ns;
        step->phase = event->quality == GT_UNFINISHED ? GT_STEP_PARTIAL : step->phase;
    }
}

static void add_op(struct meter *meter, const struct gt_step_event *event) {
    struct gt_loop_step *step = &meter->step;
    const struct stream *stream = &meter->streams[event->stream];
    struct span span = add_span(meter, event);
    if (meter->has_begun && event->kind <= GT_EVENT_COLLECTIVE) {
        *(meter->is_closed ? &meter->times->after_ns : &meter->times->within_ns) +=
            span.end_ns - span.start_ns + 1;
    }
    if (meter->is_closed) {
        return;
    }
    count_op(meter, event);
    end_call(meter, event);
    meter->gpus[stream->gpu].is_used |= meter->has_begun;
    if (!span.end_ns) {
        return;
    }
    step->start_ns = meter->awaits_gpu ? gt_max(step->start_ns, span.start_ns) : step->start_ns;
    meter->awaits_gpu = false;
    step->has_spans = true;
    /* Occasional work on a stream of its own may run beside many steps, and holds up none. */
    if (stream->is_in_loop) {
        meter->gpu_ns = gt_max(meter->gpu_ns, span.end_ns);
    }
}

static void add_call(struct meter *meter, const struct gt_step_event *event) {
    if (event->kind != GT_EVENT_SYNC) {
        meter->allocation_ns += event->call_end_ns - event->call_start_ns;
    }
    if (event->is_wait) {
        end_call(meter, event);
    }
}

static void close_last_step(struct meter *meter) {
    if (!meter->is_closed && meter->has_begun) {
        meter->step.phase =
            meter->times->cuts->is_last_partial ? GT_STEP_PARTIAL : meter->step.phase;
        bool is_whole = meter->step.phase != GT_STEP_PARTIAL && meter->is_range_ended;
        turn(meter, gt_max(meter->host_ns, is_whole ? meter->range_end_ns : 0));
    }
    meter->is_closed = true;
}

/* After the last step's work, only what is in its range, and a wait for that work, belong to it. */
static void add_trailing(struct meter *meter, const struct gt_step_event *event) {
    bool is_prompt =
        event->call_start_ns <= gt_max(done_ns(meter), meter->range_end_ns) + GT_LATE_WAIT_NS;
    bool finds_work = meter->has_untimed && event->kind == GT_EVENT_SYNC &&
                      event->call_end_ns - event->call_start_ns > GT_LATE_WAIT_NS;
    if (event->is_wait && event->kind >= GT_EVENT_SYNC && (is_prompt || finds_work)) {
        add_call(meter, event);
    }
    if (event->is_wait || gt_step_event_has_symbol(event)) {
        close_last_step(meter);
    }
}

static void measure_steps(struct meter *meter) {
    struct gt_step_cuts *cuts = meter->times->cuts;
    struct gt_spill_array *events = &meter->times->events->events;
    bool is_chosen = meter->times->events->symbols[cuts->first_symbol]->traits & GT_IS_CHOSEN;
    uint64_t position = 0;
    uint64_t begun = 0;
    for (uint64_t i = 0; i < events->count; i++) {
        const struct gt_step_event *event = gt_spill_array_get(events, i);
        bool has_symbol = gt_step_event_has_symbol(event);
        bool is_last = begun == cuts->starts.count;
        if (is_last && !meter->is_closed && position >= cuts->end &&
            (!is_chosen || event->call_start_ns >= meter->range_end_ns)) {
            add_trailing(meter, event);
        } else if (!is_last && has_symbol &&
                   position >= *(const uint64_t *)gt_spill_array_get(&cuts->starts, begun)) {
            begin_step(meter, event);
            meter->is_range_ended = event->quality != GT_UNFINISHED;
            begun++;
        } else if (event->kind == GT_EVENT_WINDOW_OPENS) {
            meter->opened_ns = event->call_start_ns;
            meter->step.phase = meter->was_switched ? GT_STEP_PARTIAL : meter->step.phase;
        } else if (has_symbol && meter->opened_ns && !is_repeated_range(meter, event)) {
            resume_step(meter, event);
        } else if (!has_symbol && !meter->is_closed && !(meter->opened_ns && meter->has_begun)) {
            add_call(meter, event);
        }
        if (has_symbol && event->kind != GT_EVENT_RANGE) {
            add_op(meter, event);
        }
        position += has_symbol;
    }
    close_last_step(meter);
}

/* Moves the ends of the steps in [first, last) from the host to the GPU, which finished step `last`
 * at `end_ns`. The GPU is taken to need the same time for each: the longest that lets it finish by
 * then. */
static void pace_steps(struct gt_spill_array *steps, uint64_t first, uint64_t last,
                       uint64_t end_ns) {
    uint64_t each_ns = UINT64_MAX;
    for (uint64_t i = first; i <= last; i++) {
        const struct gt_loop_step *step = gt_spill_array_get(steps, i);
        each_ns = gt_min(each_ns, gt_saturating_sub(end_ns, step->start_ns) / (last - i + 1));
    }
    uint64_t done_ns = 0;
    for (uint64_t i = first; i <= last; i++) {
        struct gt_loop_step *step = gt_spill_array_edit(steps, i);
        step->start_ns = gt_max(step->start_ns, done_ns);
        step->end_ns = done_ns = gt_max(step->end_ns, step->start_ns + each_ns);
        step->figures.ns = step->figures.shares_ns[GT_SHARE_UNKNOWN] = done_ns - step->start_ns;
    }
}

void gt_step_times_pace(struct gt_spill_array *steps) {
    uint64_t first = 0;
    for (uint64_t last = 0; last < steps->count; last++) {
        const struct gt_loop_step *step = gt_spill_array_get(steps, last);
        bool is_untimed = step->figures.shares_ns[GT_SHARE_UNKNOWN] && !step->has_spans;
        if (is_untimed && !step->figures.waits) {
            continue;
        }
        if (is_untimed && step->figures.wait_ns > step->figures.ns / 4) {
            pace_steps(steps, first, last, step->end_ns);
        }
        first = last + 1;
    }
}

static int by_start(const void *left, const void *right) {
    return gt_compare(((const struct span *)left)->start_ns,
                      ((const struct span *)right)->start_ns);
}

/* Puts in `busy_ns` how long the GPUs were busy since the last call, up to `time_ns`. `*next` is
 * the first span that has not been counted. */
static void sweep(struct meter *meter, const struct span **next, uint64_t time_ns,
                  uint64_t busy_ns[BUSY_SHARES]) {
    for (; *next && (*next)->start_ns <= time_ns; *next = gt_sorter_next(meter->spans)) {
        for (uint32_t share = (*next)->share; share < BUSY_SHARES; share++) {
            gt_span_union_add(&meter->gpus[(*next)->gpu].busy[share], (*next)->start_ns,
                              (*next)->end_ns);
        }
    }
    for (int share = 0; share < BUSY_SHARES; share++) {
        uint64_t sum_ns = 0;
        uint64_t used = 0;
        for (struct gpu *gpu = meter->gpus; gpu < meter->gpus + meter->gpu_count; gpu++) {
            uint64_t ns = gt_span_union_before(&gpu->busy[share], time_ns);
            sum_ns += gpu->is_used ? ns - gpu->counted_ns[share] : 0;
            used += gpu->is_used;
            gpu->counted_ns[share] = ns;
        }
        busy_ns[share] = sum_ns / gt_max(used, 1);
    }
}

static void divide_steps(struct meter *meter) {
    gt_sorter_sort(meter->spans, by_start, NULL, NULL);
    const struct span *next = gt_sorter_next(meter->spans);
    for (uint64_t i = 0; i < meter->steps->count; i++) {
        struct gt_loop_step *step = gt_spill_array_edit(meter->steps, i);
        uint64_t *shares_ns = step->figures.shares_ns;
        uint64_t busy_ns[BUSY_SHARES];
        uint64_t before_ns = 0;
        sweep(meter, &next, step->start_ns, busy_ns);
        sweep(meter, &next, step->end_ns, busy_ns);
        for (int share = 0; share < BUSY_SHARES; share++) {
            shares_ns[share] =
                gt_saturating_sub(gt_min(busy_ns[share], step->figures.ns), before_ns);
            before_ns += shares_ns[share];
        }
        shares_ns[shares_ns[GT_SHARE_UNKNOWN] ? GT_SHARE_UNKNOWN : GT_SHARE_IDLE] -= before_ns;
    }
}

void gt_step_times_measure(struct gt_step_times *times, struct gt_spill_array *steps) {
    struct gt_spill spill = {.memory_bytes = (size_t)2 * RUN_BYTES};
    struct meter meter = {
        .times = times,
        .steps = steps,
        .was_switched = gt_trace_was_switched(times->trace),
        .spans = gt_sorter_new(&spill, sizeof(struct span), RUN_BYTES / sizeof(struct span))};
    number_gpus(&meter);
    measure_steps(&meter);
    gt_step_times_pace(steps);
    divide_steps(&meter);
    times->failure = spill.failure;
    gt_sorter_free(meter.spans);
    gt_spill_free(&spill);
    free(meter.streams);
    free(meter.gpus);
}
