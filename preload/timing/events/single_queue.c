#include "preload/timing/events/single_queue.h"

#include "preload/base/os.h"

/* The work before a second stream's cannot be told from work that runs alone. So timing resumes
 * only after this many operations that did, and after more each time that proves too soon. */
enum {
    FIRST_PATIENCE = 16,
    PATIENCE_GROWTH = 4,
    MOST_PATIENCE = 16384,
};

void gt_single_queue_reset(struct gt_single_queue *traffic) {
    traffic->stream = 0;
    traffic->patience = 0;
    traffic->calm_needed = 0;
}

bool gt_single_queue_admits(struct gt_single_queue *traffic, uint64_t stream) {
    uint64_t previous = GT_LOAD_RELAXED(traffic->stream);
    uint32_t needed = GT_LOAD_RELAXED(traffic->calm_needed);
    GT_STORE_RELAXED(traffic->stream, stream);
    if (previous && previous != stream) {
        uint32_t patience = GT_LOAD_RELAXED(traffic->patience);
        if (!needed && patience < MOST_PATIENCE) {
            patience = patience ? patience * PATIENCE_GROWTH : FIRST_PATIENCE;
            GT_STORE_RELAXED(traffic->patience, patience);
        }
        GT_STORE_RELAXED(traffic->calm_needed, patience);
        return false;
    }
    if (needed) {
        GT_STORE_RELAXED(traffic->calm_needed, needed - 1);
    }
    return needed <= 1;
}

void gt_single_queue_note_idle(struct gt_single_queue *traffic, uint64_t stream) {
    if (!stream || stream == GT_LOAD_RELAXED(traffic->stream)) {
        GT_STORE_RELAXED(traffic->stream, 0);
    }
}
