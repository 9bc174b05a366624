/* Measures the union of spans that come in the order of their starts. */
#ifndef GT_TOOLS_BASE_SPAN_UNION_H
#define GT_TOOLS_BASE_SPAN_UNION_H

#include <stdint.h>

/* All zeros is empty. */
struct gt_span_union {
    uint64_t total_ns, until_ns;
};

static inline void gt_span_union_add(struct gt_span_union *meter, uint64_t start_ns,
                                     uint64_t end_ns) {
    if (end_ns > meter->until_ns) {
        meter->total_ns += end_ns - (start_ns > meter->until_ns ? start_ns : meter->until_ns);
        meter->until_ns = end_ns;
    }
}

/* How much of it lies before a time, which no span so far starts after. */
static inline uint64_t gt_span_union_before(const struct gt_span_union *meter, uint64_t time_ns) {
    return meter->total_ns - (meter->until_ns > time_ns ? meter->until_ns - time_ns : 0);
}

#endif
