/* When tracing starts and stops. Until the first GPU call there is no file, thread or output. */
#ifndef GT_PRELOAD_PROCESS_LIFECYCLE_H
#define GT_PRELOAD_PROCESS_LIFECYCLE_H

#include "formats/trace/chunk.h"
#include "preload/base/os.h"
#include "preload/base/phase.h"

/* Whether an ancestor was recording when it forked this process. The driver will refuse such a
 * child, whose failed calls then deserve no trace. */
bool gt_lifecycle_inherited(void);

/* Reads what is needed before the first GPU call, once. Another library's constructor may get to a
 * hook before ours has run. */
void gt_lifecycle_prepare(void);

/* Before an annotation. With --trace-fork-before-exec, it begins a forked child's trace. */
void gt_lifecycle_annotated(void);

/* Begins the trace if it is dormant. Returns whether it is recording. */
bool gt_lifecycle_start(void);

/* Call once a driver has started. Exit handlers run in reverse order, so the one registered here
 * reads the last events before the driver's own shuts it down. `registered` is that driver's flag.
 */
void gt_lifecycle_driver_started(_Atomic bool *registered);

/* For the ways out that run no exit handler. Safe in a signal handler and after vfork. */
void gt_lifecycle_end(enum gt_ending ending, unsigned code);
void gt_lifecycle_exec_failed(void);

#endif
