#include "tools/model/spans/clock.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

enum {
    /* The drift between the clocks is used only once it has been measured over this long. Over a
     * shorter time, the error in the anchors is larger than the drift. */
    DRIFT_BASELINE_NS = 500 * 1000 * 1000,
    /* With this many anchors, the older half is dropped. Marks are read soon after they happen, so
     * the minutes that are left suffice. */
    MOST_POINTS = 1 << 13,
};

/* A measured drift above this fraction is taken to be an error, and is ignored. */
static const double largest_drift = 1e-3;

/* Returns the offset at `gpu_ns`, predicted from the point `from` and the clocks' drift. */
static int64_t extrapolate(const struct gt_clock *clock, struct gt_clock_point from,
                           int64_t gpu_ns) {
    int64_t baseline = clock->last_sharp.gpu_ns - clock->first_sharp.gpu_ns;
    if (baseline < DRIFT_BASELINE_NS) {
        return from.offset_ns;
    }
    double drift =
        (double)(clock->last_sharp.offset_ns - clock->first_sharp.offset_ns) / (double)baseline;
    if (drift > largest_drift || drift < -largest_drift) {
        return from.offset_ns;
    }
    return from.offset_ns + (int64_t)(drift * (double)(gpu_ns - from.gpu_ns));
}

/* A delayed anchor's true offset lies up to `width_ns` below `*offset_ns`. Moves `*offset_ns` to
 * the value in that interval that is nearest to `expected_ns`. */
static void pull_towards(int64_t *offset_ns, uint64_t width_ns, int64_t expected_ns) {
    int64_t lowest_ns = *offset_ns - (int64_t)width_ns;
    if (expected_ns < *offset_ns) {
        *offset_ns = expected_ns > lowest_ns ? expected_ns : lowest_ns;
    }
}

static void correct_early_points(struct gt_clock *clock, int64_t offset_ns) {
    for (size_t i = 0; i < clock->count; i++) {
        int64_t before_ns = clock->points[i].offset_ns;
        pull_towards(&clock->points[i].offset_ns, clock->early_widths_ns[i], offset_ns);
        clock->early_widths_ns[i] -= (uint64_t)(before_ns - clock->points[i].offset_ns);
    }
}

void gt_clock_add(struct gt_clock *clock, const struct gt_rec_anchor *anchor) {
    struct gt_clock_point point = {.gpu_ns = gt_time_of(anchor->gpu_ns)};
    uint64_t width = anchor->width_ns < GT_MAX_TIME_NS ? anchor->width_ns : GT_MAX_TIME_NS;
    point.offset_ns = gt_time_of(anchor->host_ns) - point.gpu_ns;
    if (clock->count && point.gpu_ns <= clock->points[clock->count - 1].gpu_ns) {
        return;
    }
    /* Correct for the anchor's width. Calibration used anchors of the usual width, and took
     * `host_ns` as their time. In a wider anchor, `host_ns` is on average later by half the
     * difference in width. */
    if (clock->usual_width_ns && width < clock->usual_width_ns + GT_CLOCK_SHARP_SLACK_NS) {
        point.offset_ns -= ((int64_t)width - (int64_t)clock->usual_width_ns) / 2;
    }
    /* Start the sharp anchors afresh if this is the first anchor, or if it is so much narrower than
     * the earlier ones that they must all have been delayed. */
    if (!clock->has_sharp || width + GT_CLOCK_SHARP_SLACK_NS < clock->narrowest_ns) {
        if (clock->is_provisional) {
            correct_early_points(clock, point.offset_ns);
        }
        clock->has_sharp = true;
        clock->first_sharp = point;
        clock->narrowest_ns = width;
    }
    if (width <= clock->narrowest_ns + GT_CLOCK_SHARP_SLACK_NS) {
        clock->last_sharp = point;
        clock->narrowest_ns = width < clock->narrowest_ns ? width : clock->narrowest_ns;
    } else {
        int64_t highest_ns = point.offset_ns;
        pull_towards(&point.offset_ns, width, extrapolate(clock, clock->last_sharp, point.gpu_ns));
        width -= (uint64_t)(highest_ns - point.offset_ns);
    }
    uint64_t sharp_ns = clock->usual_width_ns ? clock->usual_width_ns + GT_CLOCK_SHARP_SLACK_NS
                                              : GT_CLOCK_BLURRED_NS;
    clock->is_provisional = clock->count < GT_CLOCK_EARLY_POINTS && clock->narrowest_ns > sharp_ns;
    if (clock->is_provisional) {
        clock->early_widths_ns[clock->count] = width;
    }
    if (clock->count == MOST_POINTS) {
        clock->count /= 2;
        memcpy(clock->points, clock->points + clock->count, clock->count * sizeof point);
    }
    clock->points = gt_reserve(clock->points, &clock->capacity, clock->count + 1, sizeof point);
    clock->points[clock->count++] = point;
}

int64_t gt_clock_to_host(const struct gt_clock *clock, int64_t gpu_ns) {
    const struct gt_clock_point *points = clock->points;
    size_t high = clock->count - 1;
    if (gpu_ns >= points[high].gpu_ns) {
        return gpu_ns + extrapolate(clock, points[high], gpu_ns);
    }
    if (gpu_ns <= points[0].gpu_ns) {
        return gpu_ns + extrapolate(clock, points[0], gpu_ns);
    }
    /* Binary search for the two anchors around the time. They are usually the last two. */
    size_t low = points[high - 1].gpu_ns <= gpu_ns ? high - 1 : 0;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (points[middle].gpu_ns <= gpu_ns) {
            low = middle;
        } else {
            high = middle;
        }
    }
    double share =
        (double)(gpu_ns - points[low].gpu_ns) / (double)(points[high].gpu_ns - points[low].gpu_ns);
    return gpu_ns + points[low].offset_ns +
           (int64_t)(share * (double)(points[high].offset_ns - points[low].offset_ns));
}

void gt_clock_free(struct gt_clock *clock) {
    free(clock->points);
}
