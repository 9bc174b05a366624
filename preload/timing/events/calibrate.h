/* Measures what events add to a kernel of known length, on this GPU. */
#ifndef GT_PRELOAD_TIMING_EVENTS_CALIBRATE_H
#define GT_PRELOAD_TIMING_EVENTS_CALIBRATE_H

#include "preload/timing/events/anchor.h"
#include "preload/timing/events/gate.h"

/* Inside a context where the program has queued nothing yet: loading a kernel waits for running
 * ones. Takes a few milliseconds, and gives up, leaving `measured` 0, after a fifth of a second.
 * `gates` may be NULL. */
void gt_calibrate(struct gt_anchors *anchors, struct gt_gates *gates,
                  struct gt_rec_calibration *readings);

#endif
