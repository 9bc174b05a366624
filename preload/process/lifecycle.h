/* Begins and ends the trace, and handles fork and exit. Until the trace begins, normally at the
 * first GPU call, the library creates no file, starts no thread and prints nothing. */
#ifndef GT_PRELOAD_PROCESS_LIFECYCLE_H
#define GT_PRELOAD_PROCESS_LIFECYCLE_H

#include "formats/trace/chunk.h"
#include "preload/base/os.h"
#include "preload/base/phase.h"

/* Returns whether this process was forked from one whose trace had begun. The driver refuses to
 * work in such a child, so its failed calls are not worth a trace. */
bool gt_lifecycle_inherited(void);

/* Reads the early settings and registers the fork and exit handlers, once. It is a constructor, but
 * hooks call it too, because another library's constructor may reach a hook first. */
void gt_lifecycle_prepare(void);

/* Call it before an annotation. With --trace-fork-before-exec, a forked child's first annotation
 * begins the child's trace. */
void gt_lifecycle_annotated(void);

/* Begins the trace if the phase is GT_PHASE_DORMANT. Returns whether GPU calls are being
 * recorded. */
bool gt_lifecycle_start(void);

/* Registers an exit handler that reads the last marks. Call it after a driver has initialised: exit
 * handlers run in reverse order, so gtrace's then runs before the handler that shuts the driver
 * down. `registered` is a flag for each driver, which makes repeated calls do nothing. */
void gt_lifecycle_driver_started(_Atomic bool *registered);

/* Call it before the process exits or execs. It waits, with timeouts, for the GPU's marks and for
 * the writer, and records the ending. It preserves errno, and is safe in a signal handler and after
 * vfork. */
void gt_lifecycle_end(enum gt_ending ending, unsigned code);
/* Takes back the ending that gt_lifecycle_end recorded for an exec. Recording continues. */
void gt_lifecycle_exec_failed(void);

#endif
