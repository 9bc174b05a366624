#include "tools/model/spans/estimate.h"

enum {
    /* The shortest duration of a CUDA kernel. CUPTI reports a kernel as this much longer than the
     * kernel's own readings of the clock show. */
    CUDA_FLOOR_NS = 550,
    EVENT_JITTER_NS = 1500,
    HELD_START = GT_WORK_GATED | GT_WORK_OPENED, /* the work ran right behind its start mark */
    /* A call that takes longer than this may have waited for its work. */
    SLOW_CALL_NS = 15000,
    SLOW_UNCALIBRATED_CALL_NS = 8000,
    LARGEST_READING_NS = 1000 * 1000, /* a calibration with a larger reading is not used */
};

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Returns by how much a calibration reading exceeds the duration of the work that it timed, or
 * `otherwise` if the reading was not taken. */
static int64_t overhead_of(uint64_t reading_ns, int64_t probe_ns, int64_t otherwise) {
    return reading_ns ? later(0, (int64_t)reading_ns - probe_ns) : otherwise;
}

struct gt_constants gt_constants_of(const struct gt_rec_calibration *calibration,
                                    enum gt_vendor vendor) {
    static const struct gt_constants cuda_defaults = {
        .floor_ns = CUDA_FLOOR_NS,
        .busy_ns = 3000,
        .unmarked_ns = 900,
        .idle_ns = 6000,
        .event_idle_ns = 6000,
        .gated_ns = 2250,
        .node_ns = 2500,
        .blocking_ns = 3000,
    };
    const struct gt_rec_calibration *c = calibration;
    if (!c->measured ||
        (c->spin_ns | c->busy_ns | c->idle_ns | c->event_idle_ns | c->unmarked_ns | c->gated_ns |
         c->node_ns | c->blocking_ns | c->anchor_width_ns) > LARGEST_READING_NS) {
        return vendor == GT_VENDOR_CUDA ? cuda_defaults : (struct gt_constants){.floor_ns = 1};
    }
    /* `probe_ns` is the duration of the work that calibration timed. On CUDA, that work is a kernel
     * which measures its own duration (`spin_ns`). Elsewhere, its duration is taken to be the time
     * for which it occupies a busy stream (`unmarked_ns`). */
    int64_t floor_ns = c->spin_ns ? CUDA_FLOOR_NS : later(1, (int64_t)c->unmarked_ns);
    int64_t probe_ns = (int64_t)c->spin_ns + floor_ns;
    int64_t busy_ns = overhead_of(c->busy_ns, probe_ns, cuda_defaults.busy_ns);
    return (struct gt_constants){
        .measured = true,
        .floor_ns = floor_ns,
        .busy_ns = busy_ns,
        .unmarked_ns = overhead_of(c->unmarked_ns, probe_ns, 0),
        .idle_ns = (int64_t)(c->idle_ns ? c->idle_ns - probe_ns : c->event_idle_ns),
        .event_idle_ns = (int64_t)c->event_idle_ns,
        .gated_ns = overhead_of(c->gated_ns, probe_ns, busy_ns),
        .node_ns = overhead_of(c->node_ns, probe_ns, busy_ns),
        .blocking_ns = overhead_of(c->blocking_ns, probe_ns, busy_ns),
        .anchor_width_ns = (int64_t)c->anchor_width_ns,
        /* An unknown part of the anchor's width and of the busy overhead falls after the work's
         * end, so half of each is taken. */
        .lag_ns =
            ((int64_t)(c->anchor_width_ns ? c->anchor_width_ns : c->event_idle_ns) + busy_ns) / 2,
    };
}

struct gt_constants gt_stamp_constants_of(const struct gt_rec_calibration *calibration,
                                          const struct gt_constants *events) {
    const struct gt_rec_calibration *c = calibration;
    struct gt_constants stamps = *events;
    stamps.measured = events->measured && c->stamp_node_ns &&
                      (c->stamp_busy_ns | c->stamp_idle_ns | c->stamp_opened_ns | c->stamp_node_ns |
                       c->stamp_beside_ns) <= LARGEST_READING_NS;
    c = stamps.measured ? c : &(const struct gt_rec_calibration){0};
    int64_t probe_ns = (int64_t)c->spin_ns + CUDA_FLOOR_NS;
    /* The defaults are an H200's. */
    stamps.busy_ns = overhead_of(c->stamp_busy_ns, probe_ns, 1500);
    stamps.gated_ns = overhead_of(c->stamp_opened_ns, probe_ns, 1800);
    stamps.node_ns = overhead_of(c->stamp_node_ns, probe_ns, 1100);
    stamps.beside_ns = overhead_of(c->stamp_beside_ns, probe_ns, 150);
    stamps.idle_ns = overhead_of(c->stamp_idle_ns, probe_ns, events->idle_ns);
    stamps.anchor_width_ns = 0;
    /* A launch reaches the GPU as quickly whichever mark follows it. So the two idle overheads
     * differ by as much as the two lags do. */
    stamps.lag_ns = events->lag_ns + stamps.idle_ns - events->idle_ns;
    return stamps;
}

/* Moves a span earlier by `lag_ns`, and then fits it after the start of its call, after the
 * previous span, and before its deadline. The span keeps its duration if there is room. If it loses
 * more than a tenth, and more than the marks' jitter, it becomes doubtful. */
static struct gt_span fit(struct gt_span span, const struct gt_readings *r, int64_t previous_end_ns,
                          const struct gt_constants *constants) {
    int64_t duration = later(span.end_ns - span.start_ns, constants->floor_ns);
    int64_t earliest = later(r->call_start_ns, previous_end_ns);
    int64_t end = later(span.end_ns - constants->lag_ns, earlier(span.end_ns, earliest + duration));
    end = later(end, earliest + constants->floor_ns);
    if (r->deadline_ns) {
        end = earlier(end, r->deadline_ns);
    }
    span.start_ns = later(later(end - duration, earlier(earliest, end - 1)), r->call_start_ns);
    span.end_ns = later(end, span.start_ns);
    int64_t lost_ns = duration - (span.end_ns - span.start_ns);
    span.doubtful |= lost_ns > later(duration / 10, EVENT_JITTER_NS);
    return span;
}

/* Estimates when the work started, which is when its stream was free and its launch had reached the
 * GPU. That is the later of two times: the last mark before the work, and the return of its call,
 * each plus its overhead. The call's return is ignored for work that has a start mark, if the work
 * may start during the call or is behind a gate or an opener. */
static struct gt_span estimate_start(const struct gt_readings *r,
                                     const struct gt_constants *constants) {
    int64_t last_mark = later(r->previous_mark_ns, r->start_mark_ns);
    bool blocking_launch = r->flags & GT_WORK_ENDS_IN_CALL && !r->is_copy;
    struct gt_span span = {.correction_ns = r->flags & HELD_START ? constants->gated_ns
                                            : blocking_launch     ? constants->blocking_ns
                                                                  : constants->busy_ns};
    span.start_ns = last_mark ? last_mark + span.correction_ns : r->call_start_ns;
    bool ignores_return = (r->flags & (GT_WORK_STARTS_IN_CALL | HELD_START)) && r->start_mark_ns;
    if (!ignores_return && r->call_end_ns + constants->idle_ns > span.start_ns) {
        span.correction_ns = constants->idle_ns;
        span.start_ns = r->call_end_ns + constants->idle_ns;
    }
    return span;
}

/* Returns whether work that was expected to start after its call had already ended when the call
 * returned. That happens if launches block without the library's knowledge, as under a debugger, or
 * if the thread is interrupted inside the call. The call is then slow, and the end mark comes too
 * soon after it for any work to fit in between. Calibration fails where all launches block, so
 * without it less evidence is needed. */
static bool ended_in_call(const struct gt_readings *r, const struct gt_constants *constants) {
    int64_t call_ns = r->call_end_ns - r->call_start_ns;
    int64_t wait_ns = r->end_mark_ns - r->call_end_ns;
    if (call_ns <= (constants->measured ? SLOW_CALL_NS : SLOW_UNCALIBRATED_CALL_NS) ||
        r->flags & (GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL | HELD_START) ||
        r->last_call_end_ns > r->call_end_ns || r->blurred || r->stall_ns) {
        return false;
    }
    return wait_ns < (constants->measured ? constants->idle_ns + constants->floor_ns
                                          : constants->event_idle_ns + EVENT_JITTER_NS);
}

/* Guesses the span of such work. It takes what similar work took, or else the rest of the call. The
 * call of a first launch may have been slow only because it loaded the kernel. */
static struct gt_span guess_within_call(const struct gt_readings *r,
                                        const struct gt_constants *constants) {
    int64_t ready_ns = later(r->call_start_ns + constants->idle_ns,
                             later(r->previous_mark_ns, r->start_mark_ns) + constants->busy_ns);
    struct gt_span span = {earlier(ready_ns, r->call_end_ns), r->call_end_ns, .doubtful = true,
                           .is_guess = true};
    if (r->typical_ns || (!r->has_run_before && constants->measured)) {
        span.start_ns = later(span.start_ns, span.end_ns - r->typical_ns);
    }
    return span;
}

struct gt_span gt_estimate_span(const struct gt_readings *readings,
                                const struct gt_constants *constants) {
    const struct gt_readings *r = readings;
    if (ended_in_call(r, constants)) {
        return fit(guess_within_call(r, constants), r, r->previous_end_ns, constants);
    }
    struct gt_span span = estimate_start(r, constants);
    span.end_ns = r->end_mark_ns;
    /* A copy of pageable memory runs at least partly during the call. If its end mark came as soon
     * after the call's return as it would on an idle stream, the copy had finished by the
     * return. */
    bool found_idle = r->is_copy && (r->flags & GT_WORK_STARTS_IN_CALL) &&
                      span.end_ns <= r->call_end_ns + constants->event_idle_ns + EVENT_JITTER_NS;
    if (r->flags & GT_WORK_ENDS_IN_CALL) {
        span.end_ns = r->call_end_ns;
    } else if (found_idle) {
        span.end_ns = earlier(span.end_ns, r->call_end_ns);
    }

    /* If the thread stalled between the call and recording the end mark, the mark is late, unless
     * the work outlasted the stall. A late mark shows only that the work had finished by then, so
     * the end is guessed. A chain, or work that began during its call, is taken to end when its
     * last call returned. Other work takes what similar work took, or else the shortest possible
     * time. */
    int64_t returned = later(r->call_end_ns, r->last_call_end_ns);
    bool late_mark =
        r->stall_ns && span.end_ns <= returned + r->stall_ns + 2 * constants->event_idle_ns;
    if (late_mark) {
        bool began_in_call = r->start_mark_ns && (r->flags & GT_WORK_STARTS_IN_CALL);
        span.is_guess = !began_in_call && returned == r->call_end_ns;
        span.end_ns =
            later(span.start_ns,
                  span.is_guess ? earlier(span.start_ns + r->typical_ns, span.end_ns) : returned);
    }
    span.doubtful =
        late_mark || r->blurred || (r->flags & (GT_WORK_SHARED_STREAM | GT_WORK_LACKS_START));
    return fit(span, r, r->previous_end_ns, constants);
}

struct gt_span gt_estimate_node(const struct gt_readings *launch, int64_t start_mark_ns,
                                int64_t end_mark_ns, bool starts_beside,
                                const struct gt_constants *constants) {
    int64_t overhead_ns = starts_beside ? constants->beside_ns : constants->node_ns;
    struct gt_span span = {.start_ns = start_mark_ns + overhead_ns,
                           .end_ns = end_mark_ns,
                           .correction_ns = overhead_ns};
    return fit(span, launch, 0, constants);
}
