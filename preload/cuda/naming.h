/* Chooses the name under which a driver call is recorded, so that the trace shows the function that
 * the programmer wrote: cudaMalloc, for example, rather than the cuMemAlloc that it calls. */
#ifndef GT_PRELOAD_CUDA_NAMING_H
#define GT_PRELOAD_CUDA_NAMING_H

#include "preload/hook/api.h"

/* Returns the id of the runtime function that made this call, if the entry's `runtime` column lists
 * it. Otherwise returns the id of the driver function. `frame` is the hook's stack frame. */
uint64_t gt_cu_function_id(struct gt_entry *entry, const void *frame);

#endif
