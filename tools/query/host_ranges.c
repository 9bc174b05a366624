#include "tools/query/host_ranges.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

enum {
    RUN_ROWS = 1 << 16,
    MOST_OPEN = 256,
};

struct gt_host_range {
    uint64_t start_ns, end_ns, id;
    size_t thread;
    const char *path;
};

void gt_host_ranges_add(struct gt_host_ranges *ranges, struct gt_spill *spill,
                        const struct gt_range *range) {
    if (!range->path) {
        return;
    }
    if (!ranges->sorter) {
        ranges->sorter = gt_sorter_new(spill, sizeof(struct gt_host_range), RUN_ROWS);
    }
    *(struct gt_host_range *)gt_sorter_add(ranges->sorter) = (struct gt_host_range){
        range->start_ns, range->end_ns, range->id, range->thread->index, range->path};
}

static int by_start(const void *left, const void *right) {
    const struct gt_host_range *a = left;
    const struct gt_host_range *b = right;
    return a->start_ns != b->start_ns ? gt_compare(a->start_ns, b->start_ns)
                                      : gt_compare(a->id, b->id);
}

static uint64_t overlap_ns(const struct gt_host_range *range, uint64_t start_ns, uint64_t end_ns) {
    return gt_saturating_sub(gt_min(range->end_ns, end_ns), gt_max(range->start_ns, start_ns));
}

/* Leaves in `open` the ranges that cover most of the period, or that outlast it. */
static void move_to(struct gt_host_ranges *ranges, uint64_t start_ns, uint64_t end_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        if (ranges->open[i].end_ns > start_ns) {
            ranges->open[kept++] = ranges->open[i];
        }
    }
    ranges->count = kept;
    for (; ranges->next && ranges->next->start_ns < end_ns;
         ranges->next = gt_sorter_next(ranges->sorter)) {
        const struct gt_host_range *range = ranges->next;
        if (ranges->count < MOST_OPEN &&
            (range->end_ns > end_ns ||
             overlap_ns(range, start_ns, end_ns) > (end_ns - start_ns) / 2)) {
            ranges->open =
                gt_reserve(ranges->open, &ranges->capacity, ranges->count + 1, sizeof *range);
            ranges->open[ranges->count++] = *range;
        }
    }
}

const char *gt_host_ranges_find(struct gt_host_ranges *ranges, size_t thread, uint64_t start_ns,
                                uint64_t end_ns) {
    if (ranges->sorter && !ranges->is_sorted) {
        ranges->is_sorted = true;
        ranges->next = gt_sorter_sort(ranges->sorter, by_start, NULL, NULL)
                           ? gt_sorter_next(ranges->sorter)
                           : NULL;
    }
    move_to(ranges, start_ns, end_ns);
    for (size_t i = ranges->count; i--;) {
        const struct gt_host_range *range = &ranges->open[i];
        if (range->thread == thread &&
            overlap_ns(range, start_ns, end_ns) > (end_ns - start_ns) / 2) {
            return range->path;
        }
    }
    return NULL;
}

bool gt_range_is_within(const char *path, const char *outer) {
    size_t length = strlen(outer);
    return path && strncmp(path, outer, length) == 0 && (!path[length] || path[length] == '/');
}

void gt_host_ranges_free(struct gt_host_ranges *ranges) {
    if (ranges->sorter) {
        gt_sorter_free(ranges->sorter);
    }
    free(ranges->open);
}
