#include "preload/timing/late_start.h"

#include "preload/timing/events/setup.h"
#include "preload/timing/idle.h"

/* Its holder calls the driver, so nobody waits long for it. */
static struct gt_lock lock;
static _Atomic bool is_forbidden;

/* Creating the anchors' stream can wait for the program's work, which may in turn be waiting for
 * this thread. So the GPU must be idle. */
GT_COLD void gt_late_start_try(struct gt_stream *stream) {
    if (gt_idle_await(stream->context->device, stream, 0) && gt_lock_within(&lock, 0)) {
        if (!is_forbidden && gt_late_start_is_wanted(stream)) {
            gt_events_start_late(gt_context_timing(stream->context));
        }
        gt_unlock(&lock);
    }
}

void gt_late_start_forbid(void) {
    is_forbidden = true;
    if (gt_lock_within(&lock, GT_SECOND)) {
        gt_unlock(&lock);
    }
}
