/* Decides which call begins the trace.
 *
 * It is not cuInit: launchers such as torchrun make that call only to count devices, and would
 * leave empty traces that take the ranks' names. Those calls are kept aside, and recorded once
 * there is another, or once one fails. */
#ifndef GT_PRELOAD_CUDA_START_H
#define GT_PRELOAD_CUDA_START_H

#include "preload/cuda/call.h"

/* Before any call while there is no trace. Returns whether this one is to be recorded. */
bool gt_cu_start_if_running(struct gt_cu_call *c);

/* After a call for which that set `early_init_ns`. */
void gt_cu_start_note_init(struct gt_cu_call *c);

#endif
