/* Converts one context's GPU times to the host's clock, by interpolating between the trace's
 * anchors.
 *
 * An anchor says that the GPU's clock read `gpu_ns` at some moment in the `width_ns` before the
 * host's clock read `host_ns`. An anchor that is about as narrow as the narrowest so far is called
 * sharp, and gives the offset between the clocks. A wider anchor was delayed, for example by
 * another process on the GPU, and only bounds the offset. */
#ifndef GT_TOOLS_MODEL_SPANS_CLOCK_H
#define GT_TOOLS_MODEL_SPANS_CLOCK_H

#include "formats/trace/record.h"
#include "tools/model/times.h"

/* At GPU time `gpu_ns`, the host's clock read `gpu_ns + offset_ns`. */
struct gt_clock_point {
    int64_t gpu_ns, offset_ns;
};

enum {
    GT_CLOCK_BLURRED_NS = 50 * 1000, /* an anchor wider than this counts as delayed */
    /* An anchor that exceeds the narrowest width by more than this was delayed. */
    GT_CLOCK_SHARP_SLACK_NS = 3000,
    GT_CLOCK_EARLY_POINTS = 16, /* how many of the first anchors a later one can correct */
};

/* A zeroed gt_clock has no anchors. */
struct gt_clock {
    struct gt_clock_point *points; /* one for each recent anchor, sorted by GPU time */
    size_t count, capacity;
    uint64_t usual_width_ns; /* the width of an anchor during calibration, or 0 if unknown */
    uint64_t narrowest_ns;
    /* The drift between the two clocks is measured between these points. */
    struct gt_clock_point first_sharp, last_sharp;
    bool has_sharp;
    /* `is_provisional` is set while there are only a few anchors and all were delayed, so that a
     * sharp anchor may still correct their offsets. `early_widths_ns` holds how much further each
     * of those offsets may be lowered. */
    bool is_provisional;
    uint64_t early_widths_ns[GT_CLOCK_EARLY_POINTS];
};

void gt_clock_add(struct gt_clock *clock, const struct gt_rec_anchor *anchor);

/* Returns whether `gpu_ns` can be converted without waiting for more anchors: it lies at or before
 * the last anchor, and the clock is not provisional. */
static inline bool gt_clock_covers(const struct gt_clock *clock, int64_t gpu_ns) {
    return clock->count && !clock->is_provisional &&
           gpu_ns <= clock->points[clock->count - 1].gpu_ns;
}

/* Whether every anchor so far was delayed, as happens when another process is using the GPU. */
static inline bool gt_clock_is_blurred(const struct gt_clock *clock) {
    return clock->narrowest_ns > GT_CLOCK_BLURRED_NS;
}

/* Converts a GPU time to the host's clock. There must be at least one anchor. Times outside the
 * anchors are extrapolated. */
int64_t gt_clock_to_host(const struct gt_clock *clock, int64_t gpu_ns);

void gt_clock_free(struct gt_clock *clock);

#endif
