/* Decides which call begins the trace.
 *
 * It is not cuInit: launchers such as torchrun make that call only to count devices, and would
 * leave empty traces that take the ranks' names. Those calls are kept aside, and recorded once
 * there is another. A process whose driver does not start leaves no trace. */
#ifndef GT_PRELOAD_CUDA_START_H
#define GT_PRELOAD_CUDA_START_H

#include "preload/cuda/driver.h"
#include "preload/hook/effects.h"

/* See gt_api. */
bool gt_cu_start_admit(struct gt_hook_call *c);

/* After a cuInit that succeeded. */
void gt_cu_start_succeeded(void);

#endif
