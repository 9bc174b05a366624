#include "tools/model/estimate.h"

enum {
    /* What CUPTI counts of a kernel beyond what the kernel can time itself. */
    CUDA_FLOOR_NS = 600,
    EVENT_JITTER_NS = 1500,
    LARGEST_READING_NS = 1000 * 1000,
};

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

struct gt_constants gt_constants_of(const struct gt_rec_calibration *calibration,
                                    enum gt_vendor vendor) {
    static const struct gt_constants cuda_defaults = {false, CUDA_FLOOR_NS, 3000, 6000, 6000};
    if (!calibration->measured ||
        (calibration->spin_ns | calibration->busy_ns | calibration->idle_ns |
         calibration->event_idle_ns | calibration->unmarked_ns) > LARGEST_READING_NS) {
        return vendor == GT_VENDOR_CUDA ? cuda_defaults : (struct gt_constants){.floor_ns = 1};
    }
    /* Without a kernel that times itself, the sample work lasts what it adds to a busy stream. */
    int64_t floor_ns =
        calibration->spin_ns ? CUDA_FLOOR_NS : later(1, (int64_t)calibration->unmarked_ns);
    int64_t sample_ns = (int64_t)calibration->spin_ns + floor_ns;
    return (struct gt_constants){
        .measured = true,
        .floor_ns = floor_ns,
        .busy_ns = later(0, (int64_t)calibration->busy_ns - sample_ns),
        .idle_ns = (int64_t)calibration->idle_ns - sample_ns,
        .event_idle_ns = (int64_t)calibration->event_idle_ns,
    };
}

struct gt_span gt_estimate_span(const struct gt_readings *readings,
                                const struct gt_constants *constants) {
    const struct gt_readings *r = readings;
    int64_t last_mark = later(r->previous_mark_ns, r->start_mark_ns);
    int64_t start = last_mark ? last_mark + constants->busy_ns : r->call_start_ns;
    int64_t end = r->end_mark_ns;
    if (!(r->flags & GT_WORK_STARTS_IN_CALL) || !r->start_mark_ns) {
        start = later(start, r->call_end_ns + constants->idle_ns);
    }
    /* A staged copy whose event came as soon as one can was over when its call returned. */
    bool found_idle = r->is_copy && (r->flags & GT_WORK_STARTS_IN_CALL) &&
                      end <= r->call_end_ns + constants->event_idle_ns + EVENT_JITTER_NS;
    if (r->flags & GT_WORK_ENDS_IN_CALL) {
        end = r->call_end_ns;
    } else if (found_idle) {
        end = earlier(end, r->call_end_ns);
    }

    /* A thread held up between the call and its event leaves the event late, unless the work
     * outlasted the delay. Then all that is known is that the work was over by the event, and
     * that work which began in the call most likely lasted until its return. */
    int64_t recorded = r->call_end_ns + r->stall_ns;
    bool late_mark = r->stall_ns && end <= recorded + 2 * constants->event_idle_ns;
    if (late_mark) {
        end = r->start_mark_ns && (r->flags & GT_WORK_STARTS_IN_CALL) ? later(start, r->call_end_ns)
                                                                      : start;
    }

    /* Events lag the work, so a span that ends after its wait is moved, not shortened. */
    int64_t duration = later(end - start, constants->floor_ns);
    int64_t earliest = later(r->call_start_ns, r->previous_end_ns);
    end = later(end, earliest + constants->floor_ns);
    if (r->deadline_ns) {
        end = earlier(end, r->deadline_ns);
    }
    start = later(end - duration, earlier(earliest, end - 1));
    start = later(start, r->call_start_ns);
    end = later(end, start);
    bool squeezed = duration - (end - start) > later(duration / 10, EVENT_JITTER_NS);
    return (struct gt_span){
        start, end, late_mark || squeezed || r->blurred || (r->flags & GT_WORK_SHARED_STREAM)};
}
