/* Decides which CUDA call begins the trace.
 *
 * cuInit does not begin it. Launchers such as torchrun call cuInit only to count the devices, and
 * would leave empty traces under the file names that are meant for the ranks. So cuInit calls are
 * saved, and recorded once the process makes another hooked call. A process whose driver fails to
 * initialise leaves no trace. */
#ifndef GT_PRELOAD_CUDA_START_H
#define GT_PRELOAD_CUDA_START_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* Implements gt_api's `admit`. */
bool gt_cu_start_admit(struct gt_hook_call *c);

/* Call it after a successful cuInit. It registers the exit handler that must run before the
 * driver's. */
void gt_cu_start_succeeded(void);

#endif
