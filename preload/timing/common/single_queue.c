#include "preload/timing/common/single_queue.h"

#include "preload/base/os.h"

/* When work is queued, gtrace cannot tell whether work on a second stream will follow. So timing
 * resumes only after `backoff` consecutive operations during which no other stream was busy. The
 * backoff grows each time that streams overlap again after timing has resumed. */
enum {
    FIRST_BACKOFF = 16,
    BACKOFF_GROWTH = 4,
    LONGEST_BACKOFF = 16384,
};

void gt_single_queue_reset(struct gt_single_queue *queue) {
    queue->busy_stream = 0;
    queue->backoff = 0;
    queue->remaining = 0;
}

bool gt_single_queue_admits(struct gt_single_queue *queue, uint64_t stream) {
    uint64_t busy_stream = GT_LOAD_RELAXED(queue->busy_stream);
    uint32_t remaining = GT_LOAD_RELAXED(queue->remaining);
    GT_STORE_RELAXED(queue->busy_stream, stream);
    if (busy_stream && busy_stream != stream) {
        uint32_t backoff = GT_LOAD_RELAXED(queue->backoff);
        if (!remaining && backoff < LONGEST_BACKOFF) {
            backoff = backoff ? backoff * BACKOFF_GROWTH : FIRST_BACKOFF;
            GT_STORE_RELAXED(queue->backoff, backoff);
        }
        GT_STORE_RELAXED(queue->remaining, backoff);
        return false;
    }
    if (remaining) {
        GT_STORE_RELAXED(queue->remaining, remaining - 1);
    }
    return remaining <= 1;
}

void gt_single_queue_note_idle(struct gt_single_queue *queue, uint64_t stream) {
    if (stream == GT_EVERY_STREAM || stream == GT_LOAD_RELAXED(queue->busy_stream)) {
        GT_STORE_RELAXED(queue->busy_stream, 0);
    }
}
