/* Measures the total time that a set of spans covers, counting overlaps once. The spans must be
 * added in the order of their starts. */
#ifndef GT_TOOLS_BASE_SPAN_UNION_H
#define GT_TOOLS_BASE_SPAN_UNION_H

#include <stdint.h>

/* A zeroed gt_span_union is empty. */
struct gt_span_union {
    uint64_t total_ns, until_ns;
};

static inline void gt_span_union_add(struct gt_span_union *spans, uint64_t start_ns,
                                     uint64_t end_ns) {
    if (end_ns > spans->until_ns) {
        spans->total_ns += end_ns - (start_ns > spans->until_ns ? start_ns : spans->until_ns);
        spans->until_ns = end_ns;
    }
}

/* Returns the covered time before `time_ns`. No span added so far may start after `time_ns`. */
static inline uint64_t gt_span_union_before(const struct gt_span_union *spans, uint64_t time_ns) {
    return spans->total_ns - (spans->until_ns > time_ns ? spans->until_ns - time_ns : 0);
}

#endif
