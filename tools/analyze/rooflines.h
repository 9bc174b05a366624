/* The roofline of each measured kernel, over all its measured launches. */
#ifndef GT_TOOLS_ANALYZE_ROOFLINES_H
#define GT_TOOLS_ANALYZE_ROOFLINES_H

#include "tools/base/json.h"
#include "tools/model/job.h"
#include "tools/model/roofline.h"

struct gt_kernel_roofline {
    const struct gt_member *member;
    char *kernel; /* demangled */
    uint64_t launches, ns;
    struct gt_roofline mean; /* each launch counts by its duration */
};

/* A zeroed list is empty. It owns its items. */
struct gt_rooflines {
    struct gt_kernel_roofline **items;
    size_t count, capacity;
};

/* Adds a launch that took `ns` to `*kernel`, if it has the counters. A NULL `*kernel` is first
 * allocated. */
void gt_kernel_roofline_add(struct gt_kernel_roofline **kernel,
                            const struct gt_measurement *measurement, uint64_t ns);

/* Takes ownership of `kernel`, and gives it its process and its name. */
void gt_rooflines_add(struct gt_rooflines *list, struct gt_kernel_roofline *kernel,
                      const struct gt_member *member, const char *mangled);

/* Adds the array "rooflines", unless it would be empty. `newline` comes before each kernel. */
void gt_rooflines_add_json(const struct gt_rooflines *list, struct gt_json *json,
                           const char *newline);

/* Sorts the kernels by total time, longest first. */
void gt_rooflines_sort(struct gt_rooflines *list);
void gt_rooflines_free(struct gt_rooflines *list);

#endif
