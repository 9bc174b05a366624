#include "tools/export/viewers/lanes.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

struct gt_open_slice {
    uint64_t end_ns;
    bool can_enclose;
};

struct gt_other_lane {
    uint64_t free_ns;
    size_t number;
};

bool gt_lanes_pop(struct gt_lanes *lanes, uint64_t now_ns, uint64_t *end_ns) {
    if (!lanes->depth || lanes->open[lanes->depth - 1].end_ns > now_ns) {
        return false;
    }
    *end_ns = lanes->open[--lanes->depth].end_ns;
    return true;
}

static size_t add_lane(struct gt_lanes *lanes, uint64_t free_ns) {
    struct gt_other_lane *heap = lanes->others =
        gt_reserve(lanes->others, &lanes->other_capacity, lanes->other_count + 1, sizeof *heap);
    size_t at = lanes->other_count++;
    for (; at && heap[(at - 1) / 2].free_ns > free_ns; at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
    }
    heap[at] = (struct gt_other_lane){.free_ns = free_ns, .number = lanes->other_count};
    return lanes->other_count;
}

static size_t reuse_lane(struct gt_lanes *lanes, uint64_t free_ns) {
    struct gt_other_lane *heap = lanes->others;
    size_t number = heap[0].number;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < lanes->other_count; at = child) {
        if (child + 1 < lanes->other_count && heap[child + 1].free_ns < heap[child].free_ns) {
            child++;
        }
        if (free_ns <= heap[child].free_ns) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = (struct gt_other_lane){.free_ns = free_ns, .number = number};
    return number;
}

size_t gt_lanes_place(struct gt_lanes *lanes, uint64_t start_ns, uint64_t end_ns,
                      bool can_enclose) {
    const struct gt_open_slice *around = lanes->depth ? &lanes->open[lanes->depth - 1] : NULL;
    if (!around || (end_ns <= around->end_ns && around->can_enclose)) {
        lanes->open =
            gt_reserve(lanes->open, &lanes->open_capacity, lanes->depth + 1, sizeof *lanes->open);
        lanes->open[lanes->depth++] =
            (struct gt_open_slice){.end_ns = end_ns, .can_enclose = can_enclose};
        return 0;
    }
    bool one_is_free = lanes->other_count && lanes->others[0].free_ns <= start_ns;
    return one_is_free ? reuse_lane(lanes, end_ns) : add_lane(lanes, end_ns);
}

void gt_lanes_free(struct gt_lanes *lanes) {
    free(lanes->open);
    free(lanes->others);
    *lanes = (struct gt_lanes){0};
}
