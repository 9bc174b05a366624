/* Turns timing on in a process that started with --timing=off, whose contexts are not prepared for
 * it. Such a context gets events and anchors, but no stamps and no calibration. */
#ifndef GT_PRELOAD_TIMING_LATE_START_H
#define GT_PRELOAD_TIMING_LATE_START_H

#include "preload/base/config.h"
#include "preload/timing/common/state.h"

static inline bool gt_late_start_is_wanted(const struct gt_stream *stream) {
    return GT_LOAD_RELAXED(gt_config.mode) != GT_MODE_OFF &&
           gt_context_timing(stream->context)->status == GT_UNTIMED_OFF;
}

/* Prepares the stream's context, if its GPU is known to be idle. The program must have passed the
 * stream to the current call, and it must not be part of a capture. */
void gt_late_start_try(struct gt_stream *stream);

/* Call it before the driver shuts down. No context is prepared afterwards. */
void gt_late_start_forbid(void);

#endif
