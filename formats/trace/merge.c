#include "formats/trace/merge.h"

static bool earlier(const struct gt_buffer_view *a, const struct gt_buffer_view *b) {
    if (a->buffer->role != b->buffer->role) {
        return a->buffer->role < b->buffer->role;
    }
    return a->order_ns < b->order_ns;
}

static void sift_down(struct gt_merge *merge, size_t index) {
    struct gt_buffer_view **heap = merge->heap;
    for (size_t child; (child = 2 * index + 1) < merge->count; index = child) {
        child += child + 1 < merge->count && earlier(heap[child + 1], heap[child]);
        if (!earlier(heap[child], heap[index])) {
            return;
        }
        struct gt_buffer_view *parent = heap[index];
        heap[index] = heap[child];
        heap[child] = parent;
    }
}

static bool has_entry(const struct gt_merge *merge, struct gt_buffer_view *view) {
    return gt_buffer_peek(view) &&
           (view->buffer->role != GT_BUFFER_CALLS || view->order_ns <= merge->until_ns);
}

void gt_merge_start(struct gt_merge *merge, struct gt_buffer_view **views, size_t count,
                    uint64_t until_ns) {
    *merge = (struct gt_merge){.heap = views, .until_ns = until_ns};
    for (size_t i = 0; i < count; i++) {
        if (has_entry(merge, views[i])) {
            views[merge->count++] = views[i];
        }
    }
    for (size_t i = merge->count / 2; i-- > 0;) {
        sift_down(merge, i);
    }
}

bool gt_merge_next(struct gt_merge *merge, struct gt_cursor *rows) {
    if (!merge->count) {
        return false;
    }
    struct gt_buffer_view *first = merge->heap[0];
    *rows = first->rows;
    first->position = first->next_position;
    if (!has_entry(merge, first)) {
        merge->heap[0] = merge->heap[--merge->count];
    }
    sift_down(merge, 0);
    return true;
}
