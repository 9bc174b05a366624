/* Parses a time interval as nsys's options write it: 1.5s/2s500ms, 100us/ or /1e9. */
#ifndef GT_TOOLS_BASE_PERIOD_H
#define GT_TOOLS_BASE_PERIOD_H

#include <stdint.h>

#include "tools/base/error.h"

struct gt_period {
    int64_t start_ns, end_ns;
};

/* If the two do not overlap, the result ends before it starts. */
static inline struct gt_period gt_period_overlap(struct gt_period a, struct gt_period b) {
    return (struct gt_period){a.start_ns > b.start_ns ? a.start_ns : b.start_ns,
                              a.end_ns < b.end_ns ? a.end_ns : b.end_ns};
}

/* Parses [START]/[END], where each side is a sum of numbers with units. A missing side is INT64_MIN
 * or INT64_MAX. `option` is the option's name, for the error message. */
bool gt_period_parse(const char *option, const char *text, struct gt_period *period,
                     struct gt_error *error);

#endif
