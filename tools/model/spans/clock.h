/* Maps one context's event times to the host's clock, through the anchors of the trace. */
#ifndef GT_TOOLS_MODEL_SPANS_CLOCK_H
#define GT_TOOLS_MODEL_SPANS_CLOCK_H

#include "formats/trace/record.h"
#include "tools/model/times.h"

struct gt_clock_point {
    int64_t gpu_ns, offset_ns;
};

enum {
    GT_CLOCK_BLURRED_NS = 50 * 1000,
    GT_CLOCK_EARLY_POINTS = 16,
};

/* All zeros has no anchors. */
struct gt_clock {
    struct gt_clock_point *points; /* by GPU time */
    size_t count, capacity;
    uint64_t usual_width_ns; /* of the calibration's anchors, or 0 */
    uint64_t narrowest_ns;
    struct gt_clock_point first_sharp, last_sharp;
    bool has_sharp;
    /* While the first few anchors are all held up, a sharp one may yet correct them. */
    bool is_open;
    uint64_t early_widths_ns[GT_CLOCK_EARLY_POINTS];
};

void gt_clock_add(struct gt_clock *clock, const struct gt_rec_anchor *anchor);

/* Whether an anchor follows this time, so that later anchors will not change its mapping. */
static inline bool gt_clock_covers(const struct gt_clock *clock, int64_t gpu_ns) {
    return clock->count && !clock->is_open && gpu_ns <= clock->points[clock->count - 1].gpu_ns;
}

/* Whether every anchor so far was held up, as when another process has the GPU. */
static inline bool gt_clock_is_blurred(const struct gt_clock *clock) {
    return clock->narrowest_ns > GT_CLOCK_BLURRED_NS;
}

/* The clock must have an anchor. */
int64_t gt_clock_to_host(const struct gt_clock *clock, int64_t gpu_ns);

void gt_clock_free(struct gt_clock *clock);

#endif
