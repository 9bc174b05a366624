#include "tools/base/span_list.h"

#include "tools/base/numbers.h"

struct span {
    uint64_t start_ns, end_ns;
    uint64_t before_ns; /* the sum of the earlier spans */
};

void gt_span_list_add(struct gt_span_list *list, struct gt_spill *spill, uint64_t start_ns,
                      uint64_t end_ns) {
    const struct span span = {gt_max(start_ns, list->until_ns), end_ns, list->total_ns};
    if (span.end_ns > span.start_ns) {
        uint64_t offset = gt_spill_append(spill, &span, sizeof span);
        list->offset = list->count++ ? list->offset : offset;
        list->total_ns += span.end_ns - span.start_ns;
        list->until_ns = span.end_ns;
    }
}

/* Finds the last span that starts before `time_ns`. The steps from the previous result double until
 * they have passed it, and then halve. */
static uint64_t covered_by(struct gt_span_list *list, struct gt_spill *spill, uint64_t time_ns) {
    uint64_t ns = 0;
    uint64_t low = 0;
    uint64_t high = list->count;
    for (uint64_t at = list->near, step = 1; low < high; step = gt_min(2 * step, list->count)) {
        struct span span;
        at = at >= low && at < high ? at : low + (high - low) / 2;
        if (gt_spill_read(spill, list->offset + at * sizeof span, &span, sizeof span) &&
            span.start_ns < time_ns) {
            ns = span.before_ns + gt_min(span.end_ns, time_ns) - span.start_ns;
            low = at + 1;
            at += step;
        } else {
            high = at;
            at -= step;
        }
    }
    list->near = gt_saturating_sub(low, 1);
    return ns;
}

uint64_t gt_span_list_covered_ns(struct gt_span_list *list, struct gt_spill *spill,
                                 uint64_t from_ns, uint64_t to_ns) {
    uint64_t before_ns = covered_by(list, spill, from_ns);
    return gt_saturating_sub(covered_by(list, spill, to_ns), before_ns);
}
